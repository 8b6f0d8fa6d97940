// Package gateway serves the REST API by calling the gRPC service, so that both pass through the same guard.
package gateway

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/server/internal/rpc"
)

// Config is what the gateway works with.
type Config struct {
	// Service is the connection to the gRPC service.
	Service grpc.ClientConnInterface
	// Authenticator lets the gateway refuse an unknown caller before it reads a body.
	Authenticator authn.Authenticator
	Budget        *admission.Budget
	// Tracer is nil while traces are off.
	Tracer trace.Tracer
}

type gateway struct {
	Config
	routes routeTable
}

// New returns the handler of all /v1 routes.
func New(ctx context.Context, config Config) (http.Handler, error) {
	g := &gateway{Config: config, routes: newRouteTable()}
	mux := runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, codec{}),
		runtime.WithMiddlewares(g.traced, g.admit),
		runtime.WithErrorHandler(handleCallError),
		runtime.WithRoutingErrorHandler(handleRoutingError),
		runtime.WithForwardResponseOption(setETag),
		// Without this, a form-encoded POST, which is curl's default, could reach a GET route.
		runtime.WithDisablePathLengthFallback(),
		runtime.WithIncomingHeaderMatcher(dropHeader),
		runtime.WithOutgoingHeaderMatcher(dropHeader),
		runtime.WithWriteContentLength(),
	)
	client := bootstorev1.NewBootstoreServiceClient(strictConn{config.Service})
	if err := bootstorev1.RegisterBootstoreServiceHandlerClient(ctx, mux, client); err != nil {
		return nil, fmt.Errorf("registering the REST routes: %w", err)
	}
	return mux, nil
}

// admit runs before every generated handler. It authorizes the caller, and only then reads the body.
func (g *gateway) admit(next runtime.HandlerFunc) runtime.HandlerFunc {
	// The mux calls admit once for each route, but names the route only to a request. Looking it up is slow.
	var lookUp sync.Once
	var route route
	var isKnown bool
	return func(w http.ResponseWriter, r *http.Request, pathParams map[string]string) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		lookUp.Do(func() { route, isKnown = g.routes.matched(r) })
		if !isKnown {
			refuse(w, r, errNoRoute)
			return
		}
		caller, err := g.Authenticator.Authenticate(r.Context(), r.Header.Get("Authorization"))
		if err != nil {
			refuse(w, r, err)
			return
		}
		conn := admission.ConnAt(r.Context().Value(http.LocalAddrContextKey))
		tenant := caller.Tenant()
		conn.Identify(tenant)
		lease, err := g.Budget.Open(admission.Caller{Name: tenant, Class: route.spec.Class})
		if err != nil {
			refuse(w, r, err)
			return
		}
		defer lease.Close()

		e := &exchange{
			ResponseWriter: w,
			controller:     http.NewResponseController(w),
			conn:           conn,
			lease:          lease,
			isStream:       route.isStream,
		}
		denied := authorizePath(caller, route.spec, pathParams["cluster"])
		call := &rpc.LocalCall{Peer: r.RemoteAddr, Lease: lease, Denied: denied}
		admitted, err := e.prepare(r, route, call)
		if err != nil {
			refuse(w, r, err)
			return
		}
		next(e, admitted, pathParams)
	}
}

// authorizePath checks what the path alone shows. If that names no cluster, the guard checks the one in the request.
func authorizePath(caller authn.Identity, spec rpc.Spec, cluster string) error {
	if cluster == "" {
		return caller.AuthorizeSomewhere(spec.Role)
	}
	return caller.Authorize(spec.Role, cluster)
}

// prepare returns the request for the generated handler. It has a buffered body, or none if the call is denied.
func (e *exchange) prepare(r *http.Request, route route, call *rpc.LocalCall) (*http.Request, error) {
	if err := e.lease.Add(r.Context(), admission.CallCost); err != nil {
		return nil, err
	}
	body := &bufferedBody{}
	if call.Denied != nil {
		abandonBody(e, r)
	} else if r.ContentLength != 0 {
		var err error
		body, err = e.readBody(r, route)
		if err != nil {
			return nil, err
		}
	}
	r.Header.Del("Content-Type") // A body is never a form, whatever curl calls it.
	rest := restRequest{url: r.URL, header: r.Header, hasBody: len(body.data) > 0, route: route}
	ctx := context.WithValue(rpc.WithLocalCall(r.Context(), call), restRequestKey{}, rest)
	admitted := r.WithContext(ctx)
	admitted.Body = body
	return admitted, nil
}

// dropHeader keeps HTTP headers and gRPC metadata apart. The mux passes on Authorization regardless.
func dropHeader(string) (string, bool) { return "", false }

// setETag labels a pool or its content with the revision, which If-Match takes.
func setETag(_ context.Context, w http.ResponseWriter, reply proto.Message) error {
	if reply, ok := reply.(interface{ GetRevision() uint32 }); ok && reply.GetRevision() != 0 {
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, reply.GetRevision()))
	}
	return nil
}
