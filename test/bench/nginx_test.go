package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// nginx is one process that serves pools as static files, without and with TLS.
type nginx struct {
	*rig.Process
	plain, tls site
}

// nginxConfig has the settings that were fastest for each listener. Like bootstore, it issues no session tickets.
const nginxConfig = `daemon off; master_process off; pid %[1]s/.pid;
events { worker_connections 1024; }
http {
  access_log off; server_tokens off; keepalive_requests 1000000000; root %[1]s;
  open_file_cache max=1000000 inactive=1h; open_file_cache_valid 1h;
  client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
  server { listen %[2]s backlog=4096; sendfile on; tcp_nopush on; }
  server {
    listen %[3]s ssl backlog=4096; ssl_certificate %[4]s; ssl_certificate_key %[5]s;
    ssl_protocols TLSv1.3; ssl_session_tickets off; output_buffers 1 128k;
  }
}`

// startNginx serves as many of the pools as nginx may keep open, so that its cache of open files never misses.
func startNginx(b *testing.B, pools []fleet.Pool, certificate *rig.Certificate) nginx {
	const otherFiles = 200
	var openFiles syscall.Rlimit
	require.NoError(b, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &openFiles))
	// Only a limit that was set is passed on to other programs.
	require.NoError(b, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &openFiles))
	pools = pools[:min(uint64(len(pools)), openFiles.Cur-otherFiles)]

	root := b.TempDir()
	plainAddr := rig.Address(b)
	tlsAddr := rig.Address(b)
	n := nginx{plain: site{pools: pools}, tls: site{pools: pools, tls: certificate.Client}}
	for i, pool := range pools {
		name := strconv.Itoa(i)
		require.NoError(b, os.WriteFile(filepath.Join(root, name), pool.Data, 0o600))
		n.plain.urls = append(n.plain.urls, "http://"+plainAddr+"/"+name)
		n.tls.urls = append(n.tls.urls, "https://"+tlsAddr+"/"+name)
	}
	config := fmt.Sprintf(nginxConfig, root, plainAddr, tlsAddr, certificate.Cert, certificate.Key)
	n.Process = rig.NewProcess(b, rig.Tool(b, "nginx"), "-e", "stderr", "-c", rig.WriteFile(b, "nginx.conf", config))
	n.Launch()
	n.Await(func() bool { return rig.Listening(tlsAddr) })
	return n
}
