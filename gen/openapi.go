// Package gen holds the code and the OpenAPI document that `make generate`
// makes from proto/. This is its only hand-written file.
package gen

import _ "embed" // for the document

// OpenAPI describes the REST API.
//
//go:embed bootstore.swagger.json
var OpenAPI []byte
