module github.com/officed/officed/internal/e2e

go 1.26.0

ignore node_modules

require (
	github.com/stretchr/testify v1.12.1
	github.com/tidwall/gjson v1.22.1
)

require (
	github.com/tidwall/match v1.2.2 // indirect
	github.com/tidwall/pretty v1.3.2 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
)

replace github.com/officed/officed => ../..
