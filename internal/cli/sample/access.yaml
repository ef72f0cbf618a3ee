# The people of the sample office. All of them are made up.
humans:
  - email: sam@example.com
    name: Sam
    roles: [owner]
  - email: kim@example.com
    name: Kim
    roles:
      - {role: approver, department: engineering}
  - email: lee@example.com
    name: Lee
    roles:
      - {role: lead, department: support}
      - {role: member, agent: dara}
  - email: noor@example.com
    name: Noor
    roles: [auditor]
