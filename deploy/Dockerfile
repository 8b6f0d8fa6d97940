# From the root of the checkout: docker build -f deploy/Dockerfile -t bootstore:0.1.0 .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
COPY clients/gardener/go.mod clients/gardener/go.sum clients/gardener/
RUN go mod download && go -C clients/gardener mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
# The image has no use for the Terraform provider.
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION=$VERSION PROGRAM_MODULES='. clients/gardener' && mkdir /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/ /bin/
COPY --from=build --chown=65532:65532 /empty /data
ENV PATH=/bin BOOTSTORE_DATA_DIR=/data
USER 65532:65532
EXPOSE 7440 7441 7442
CMD ["bootstore", "serve"]
