package seedsetup

import (
	"crypto/rand"
	"fmt"
	"path/filepath"

	"github.com/bootstore/bootstore/internal/privatefile"
)

const caFile = "ca.crt"

// newInternalData returns the token and the certificates with which the server and the reconciler talk.
// The Secret of a Helm install has the same files.
func newInternalData() (secretData, error) {
	ca, err := newAuthority("bootstore")
	if err != nil {
		return nil, err
	}
	data := secretData{caFile: ca.certificatePEM, "token": []byte(rand.Text() + rand.Text())}
	for component, host := range map[string]string{"server": serverHost, "gardener": reconcilerHost} {
		// Loopback is for `kubectl exec` and `kubectl port-forward`.
		pair, err := ca.issue(host, "localhost", "127.0.0.1")
		if err != nil {
			return nil, err
		}
		data[component+".crt"] = pair.certificatePEM
		data[component+".key"] = pair.keyPEM
	}
	return data, nil
}

// newBootData returns the boot listener's certificate, and the CA that stubs carry. The CA's key is not kept, so
// nobody can make a machine trust any other certificate through it.
func newBootData(host string) (secretData, error) {
	ca, err := newAuthority("bootstore-boot")
	if err != nil {
		return nil, err
	}
	pair, err := ca.issue(host)
	if err != nil {
		return nil, err
	}
	return secretData{caFile: ca.certificatePEM, "tls.crt": pair.certificatePEM, "tls.key": pair.keyPEM}, nil
}

// writeCredentials writes the reconciler's part of the internal Secret into a folder.
func writeCredentials(internal secretData, dir string) error {
	keysByFile := map[string]string{caFile: caFile, "token": "token", "tls.crt": "gardener.crt", "tls.key": "gardener.key"}
	for file, key := range keysByFile {
		if len(internal[key]) == 0 {
			return fmt.Errorf("the Secret %s/%s lacks %s: delete it to get a new one", namespace, internalSecret, key)
		}
		if err := privatefile.Replace(filepath.Join(dir, file), internal[key]); err != nil {
			return fmt.Errorf("writing the reconciler's credentials: %w", err)
		}
	}
	return nil
}
