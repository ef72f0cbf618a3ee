humans:
  - email: sam@example.com
    name: Sam
    roles: [editor]
  - email: kim@example.com
    name: Kim
    roles:
      - {role: reader, project: atlas}
      - {role: reviewer, project: borealis, until: 2099-06-30}
  - email: lee@example.com
    disabled: true
    roles: [editor]
roles:
  reviewer: {inherits: reader, permissions: [doc.comment]}
