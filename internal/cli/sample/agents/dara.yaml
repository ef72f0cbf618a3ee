name: Dara
role: researcher
department: research
manager: sam@example.com
runtime: demo
