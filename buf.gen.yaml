version: v2
inputs:
  - directory: proto
plugins:
  - local: .tools/bin/protoc-gen-go
    out: gen
    opt: paths=source_relative
  - local: .tools/bin/protoc-gen-go-grpc
    out: gen
    opt: paths=source_relative
  - local: .tools/bin/protoc-gen-grpc-gateway
    out: gen
    opt: paths=source_relative
  - local: .tools/bin/protoc-gen-openapiv2
    out: gen
    types: [bootstore.v1]
    strategy: all
    opt:
      - allow_merge=true
      - merge_file_name=bootstore
      - simple_operation_ids=true
      - openapi_configuration=proto/openapi.yaml
