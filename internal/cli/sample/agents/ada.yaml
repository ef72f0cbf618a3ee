name: Ada
role: engineer
department: engineering
manager: kim@example.com
runtime: demo
