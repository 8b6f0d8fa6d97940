version: v2
modules:
  - path: proto
  # google/api/*.proto, which `make generate` takes from the Go module cache.
  - path: .tools/googleapis
    lint:
      ignore: [.tools/googleapis]
lint:
  use: [STANDARD, COMMENTS]
  except:
    # Methods return the resource itself, as the AIPs ask.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
