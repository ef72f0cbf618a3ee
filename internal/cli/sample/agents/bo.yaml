name: Bo
role: engineer
department: engineering
manager: ada
runtime: demo
