package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/internal/limits"
)

// readPayload reads a file, or standard input for "-".
func readPayload(cmd *cobra.Command, path string) ([]byte, error) {
	var data bytes.Buffer
	input := cmd.InOrStdin()
	name := "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			return nil, fmt.Errorf("%q is a folder: name a file, or see `bootstore apply --help`", path)
		}
		data.Grow(int(min(info.Size(), limits.Payload)) + bytes.MinRead)
		input = file
		name = formatCell(path)
	}
	_, err := data.ReadFrom(io.LimitReader(input, limits.Payload+1))
	if data.Len() > limits.Payload {
		return nil, fmt.Errorf("%s is past the limit of %d MiB a payload", name, limits.Payload>>20)
	}
	return data.Bytes(), err
}
