humans:
  - email: sam@example.com
    roles: [editor]
  - email: kim@example.com
    roles:
      - {role: reader, project: atlas}
