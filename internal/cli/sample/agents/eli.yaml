name: Eli
role: assistant
department: operations
manager: sam@example.com
runtime: demo
