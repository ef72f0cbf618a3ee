name: Cleo
role: support
department: support
manager: lee@example.com
runtime: demo
