# What the OpenAPI document cannot learn from the proto files.
openapiOptions:
  file:
    - file: bootstore/v1/resources.proto
      option:
        info: {title: bootstore, version: v1}
        securityDefinitions:
          security:
            bearer: {type: TYPE_API_KEY, in: IN_HEADER, name: Authorization, description: Bearer TOKEN}
        security:
          - securityRequirement: {bearer: {}}
  method:
    - method: bootstore.v1.BootstoreService.PutUserData
      option: {consumes: [application/octet-stream]}
    - method: bootstore.v1.BootstoreService.PutBlob
      option: {consumes: [application/octet-stream]}
    - method: bootstore.v1.BootstoreService.GetUserData
      option: {produces: [application/octet-stream]}
    - method: bootstore.v1.BootstoreService.GetBlob
      option: {produces: [application/octet-stream]}
    - method: bootstore.v1.BootstoreService.GetStub
      option: {produces: [application/octet-stream]}
