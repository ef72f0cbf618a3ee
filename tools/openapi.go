package tools

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// object is a node of the OpenAPI document.
type object = map[string]any

// openAPI returns the OpenAPI 3.1 document of the JSON API. Its paths are
// relative to the folder that the document is served from.
func (g *Gate) openAPI() []byte {
	paths, tags := object{}, []object{}
	for _, t := range g.order {
		for _, tool := range t.tools {
			if tool.offeredBy(ViaAPI) {
				paths["/"+t.name+"/"+tool.Name] = object{"post": tool.operation()}
			}
		}
		if allows(t.only, ViaAPI) {
			tags = append(tags, object{"name": t.name, "description": t.instructions})
		}
	}
	document, _ := json.Marshal(object{ // strings and checked schemas always encode
		"openapi":  "3.1.0",
		"info":     object{"title": g.name, "version": cmp.Or(g.version, "devel")},
		"servers":  []object{{"url": "."}},
		"security": []object{{"bearer": []string{}}},
		"tags":     tags,
		"paths":    paths,
		"components": object{
			"securitySchemes": object{"bearer": object{"type": "http", "scheme": "bearer"}},
			"headers":         object{"RequestID": header("The id in the call's ledger entry.", "string")},
			"responses":       object{"Failure": failureResponse()},
		},
	}, resultOptions, jsontext.WithIndent("  "))
	return append(document, '\n')
}

func (t *tool) operation() object {
	headers := object{headerRequestID: object{"$ref": "#/components/headers/RequestID"}}
	success := object{"description": "The call succeeded, and its entry is durable.", "headers": headers, "content": jsonContent(t.OutputSchema)}
	op := object{
		"operationId":  t.Table + "_" + t.Name,
		"tags":         []string{t.Table},
		"summary":      cmp.Or(t.Title, t.Name),
		"description":  t.Description,
		"x-permission": t.Permission,
		"x-kind":       t.Kind,
		"requestBody":  object{"required": true, "content": jsonContent(t.InputSchema)},
		"responses":    object{"200": success, "default": object{"$ref": "#/components/responses/Failure"}},
	}
	stream := object{"application/octet-stream": object{}}
	if t.Uploads {
		op["parameters"] = []object{{"name": HeaderArguments, "in": "header", "required": true, "content": jsonContent(t.InputSchema)}}
		op["requestBody"] = object{"required": true, "content": stream}
	}
	if t.Downloads {
		var wrapper struct {
			Properties map[string]jsontext.Value `json:"properties"`
		}
		_ = json.Unmarshal(t.OutputSchema, &wrapper) // the gate wrote it
		headers[HeaderResult] = object{"description": "The tool's result.", "content": jsonContent(wrapper.Properties["result"])}
		success["content"] = stream
	}
	return op
}

func failureResponse() object {
	text := object{"type": "string"}
	codes := append(slices.Sorted(maps.Keys(statuses)), Internal)
	failure := object{
		"type":     "object",
		"required": []string{"code", "message", "outcome", "recovery"},
		"properties": object{
			"code": object{"type": "string", "enum": codes}, "message": text, "recovery": text, "approvalId": text,
			"outcome": object{"type": "string", "enum": []string{"not_applied", "uncertain"}},
		},
	}
	return object{
		"description": "The call failed or was turned away.",
		"headers": object{
			headerRequestID: object{"$ref": "#/components/headers/RequestID"},
			"Retry-After":   header("With status 429 or 503, the seconds to wait.", "integer"),
		},
		"content": jsonContent(object{"type": "object", "required": []string{"error"}, "properties": object{"error": failure}}),
	}
}

func header(description, jsonType string) object {
	return object{"description": description, "schema": object{"type": jsonType}}
}

func jsonContent(schema any) object { return object{"application/json": object{"schema": schema}} }
