module example.com/early

go 1.26.0
