module github.com/officed/officed/internal/bench

go 1.26.0

require github.com/officed/officed v0.0.0

require golang.org/x/text v0.45.0 // indirect

replace github.com/officed/officed => ../..
