version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    lll:
      line-length: 130
    # The import rules of CONTRIBUTING.md. A test may cross the first four, to run a client against a server.
    depguard:
      rules:
        server:
          files: ["${config-path}/server/**", "!$test"]
          deny:
            - {pkg: github.com/bootstore/bootstore/clients, desc: the server imports no client}
        clients:
          files: ["${config-path}/clients/**", "!$test"]
          deny:
            - {pkg: github.com/bootstore/bootstore/server, desc: clients reach the server through the API}
            - {pkg: github.com/bootstore/bootstore/storage, desc: clients reach the store through the API}
        storage:
          files: ["${config-path}/storage/**", "!$test"]
          deny:
            - {pkg: github.com/bootstore/bootstore/server, desc: storage does not know its callers}
            - {pkg: github.com/bootstore/bootstore/clients, desc: storage does not know its callers}
            - {pkg: google.golang.org/grpc, desc: storage knows no transport}
        internal:
          files: ["${config-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/bootstore/bootstore/server, desc: shared packages know nothing of serving}
            - {pkg: github.com/bootstore/bootstore/clients, desc: shared packages know no client}
            - {pkg: github.com/bootstore/bootstore/storage, desc: shared packages know nothing of storing}
        stored-records:
          files: ["$all", "!${config-path}/storage/**"]
          deny:
            - {pkg: github.com/bootstore/bootstore/gen/bootstore/record, desc: stored records stay inside storage}
        root-module:
          files: ["$all", "!${config-path}/clients/gardener/**", "!${config-path}/test/bench/**"]
          deny:
            - {pkg: k8s.io, desc: Kubernetes belongs in clients/gardener}
            - {pkg: sigs.k8s.io, desc: Kubernetes belongs in clients/gardener}
            - {pkg: github.com/gardener, desc: Gardener belongs in clients/gardener}
            - {pkg: github.com/bootstore/bootstore/clients/gardener, desc: that module brings in Kubernetes}
        terraform-module:
          files: ["$all", "!${config-path}/clients/terraform/**"]
          deny:
            - {pkg: github.com/hashicorp/terraform, desc: Terraform belongs in clients/terraform}
            - {pkg: github.com/bootstore/bootstore/clients/terraform, desc: that module brings in Terraform}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
