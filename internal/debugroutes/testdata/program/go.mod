// Its path lets it import shout's internal packages.
module github.com/shout/shout/program

go 1.26.0

require (
	example.com/early v0.0.0
	github.com/shout/shout v0.0.0
	myapp/late v0.0.0
)

replace (
	example.com/early => ./early
	github.com/shout/shout => ../../../..
	myapp/late => ./late
)
