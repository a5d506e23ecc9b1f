module myapp/late

go 1.26.0
