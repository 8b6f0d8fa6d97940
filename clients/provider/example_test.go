package provider_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/bootstore/bootstore/clients/client"
	"github.com/bootstore/bootstore/clients/provider"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/server"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// connect starts a server for the example. A real program only calls client.New.
func connect(ctx context.Context) (api *client.Client, done func()) {
	ctx, stop := context.WithCancel(ctx)
	config := server.DefaultConfig()
	config.DataDir = must(os.MkdirTemp("", "bootstore"))
	config.GRPCAddr, config.HTTPAddr, config.BootAddr = "127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0"
	running := must(server.Start(ctx, config))
	api = must(client.New(client.Config{Address: running.GRPCAddr, TokenFile: filepath.Join(config.DataDir, "admin.token")}))
	return api, func() {
		stop()
		_, _, _ = api.Close(), running.Wait(), os.RemoveAll(config.DataDir)
	}
}

func ExampleResolve() {
	ctx := context.Background()
	api, done := connect(ctx)
	defer done()
	must(api.PutUserData(ctx, &bootstorev1.PutUserDataRequest{Cluster: "shoot--dev--a", Pool: "cpu", UserData: []byte("#!/bin/sh\necho hello\n")}))
	must(api.UpdatePool(ctx, &bootstorev1.UpdatePoolRequest{Cluster: "shoot--dev--a", Pool: "cpu", Settings: &bootstorev1.Pool{
		Autoscaler: &bootstorev1.AutoscalerOptions{ScaleDownUnneededTime: durationpb.New(2 * time.Minute)},
	}}))

	pools := must(provider.Resolve(ctx, api, "shoot--dev--a", provider.Copies, "cpu"))
	fmt.Printf("%s%v\n", pools["cpu"].UserData, pools["cpu"].Annotations)
	// Output:
	// #!/bin/sh
	// echo hello
	// map[autoscaler.gardener.cloud/scale-down-unneeded-time:2m0s]
}

func ExampleStore() {
	ctx := context.Background()
	api, done := connect(ctx)
	defer done()

	pools := must(provider.Store(ctx, api, provider.Worker{Namespace: "shoot--dev--a", Name: "a", Region: "eu-1"}, map[string][]byte{
		"cpu":   []byte("#!/bin/sh\n" + strings.Repeat("echo hello\n", 500_000)),
		"talos": []byte("machine: {}\n"),
	}))
	fmt.Println("cpu is under a kilobyte:", len(pools["cpu"].UserData) < 1024)
	fmt.Printf("talos is a copy: %s", pools["talos"].UserData)
	// Output:
	// cpu is under a kilobyte: true
	// talos is a copy: machine: {}
}
