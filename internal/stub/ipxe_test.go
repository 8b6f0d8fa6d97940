package stub_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/stub"
)

func TestAnIPXEScriptWithoutARelativeURLGetsAStub(t *testing.T) {
	for name, script := range map[string]string{
		"a local disk":               "sanboot --no-describe --drive 0x81",
		"short options":              "sanboot -n -d 0x80 || sanboot -nkd0x80",
		"a file on a local disk":     `sanboot --drive=0 --filename \EFI\debian\grubx64.efi --label root`,
		"an opaque URL":              "sanhook --drive 0x80 iscsi:10.0.0.1::::iqn.2020-01.test:disk",
		"arguments for the image":    "kernel -n k http://h/k root=/dev/sda initrd=i ds=nocloud;s=x\nboot || shell",
		"an image by its given name": "imgfetch --name k http://h/x\nimgargs k quiet\nboot k",
		"an image by its file name":  "kernel http://h/a/vmlinuz?v=1/2\nimgexec vmlinuz",
		"an extracted image":         "imgextract http://h/k.gz\nboot k",
		"a comment":                  "# chain a\necho # ; chain a",
		"a command's name as a word": "echo a||chain b\nitem boot the disk",
		"a continued line":           "kernel \\\r\n  http://h/k \\\n  initrd a",
		"a setting with a URL":       "set host http://h\nset base:string ${host}/a\nset base ${base}/b\nchain ${base}/k",
		"a setting from outside":     "initrd ${base}/i\nsanboot ${root-path}",
		"a setting as the scheme":    "set scheme http\nchain ${scheme}://${next-server}/a",
		"a menu of URLs":             "item --key a http://h/a A\nchoose --default x url && chain ${url}",
		"a console with no picture":  "console --x 1024 -y 768",
	} {
		_, err := stub.Make([]byte("#!ipxe\n"+script+"\n"), source)
		assert.NoError(t, err, name)
	}
}

func TestAnIPXEScriptThatDependsOnItsAddressGetsNoStub(t *testing.T) {
	for name, script := range map[string]string{
		"a file name":                     "\nchain next.ipxe",
		"a path":                          "\nkernel /boot/k",
		"a colon that ends no scheme":     "\nchain boot.php?mac=${net0/mac:hexhyp}",
		"a host without a scheme":         "\nchain 10.0.0.1:8080/a",
		"a second command":                "\necho a ; initrd i",
		"a command after a label":         "\n  :retry chain a || goto retry",
		"a continued line":                "\ninit\\\nrd --timeout=5 \\\n i",
		"a flag that looks like --name":   "\nsanboot -n disk.iso",
		"a second disk":                   "\nsanhook http://h/a b",
		"a signature":                     "kernel http://h/k\nimgverify k k.sig",
		"a picture":                       "\nconsole --x 800 --picture logo.png",
		"a name that imgfetch would load": "imgfetch http://h/a\nimgfetch a",
		"a name that was replaced":        "imgfetch --name b http://h/a\nboot a",
		"its own name":                    "\nkernel --name k k",
		"a setting of iPXE":               "\nchain ${net0/mac:hexhyp}.ipxe",
		"a setting with a path":           "set base images\nkernel ${base}/k",
		"a setting that is set later":     "set a http://h\nkernel ${a}/k\nset a ${b}\nset b images",
		"a menu of file names":            "item debian Debian\nchoose os && chain ${os}.ipxe",
		"its own address":                 "\nkernel http://h/k config=${cwduri}config",
	} {
		_, err := stub.Make([]byte("#!ipxe\n"+script+"\n"), source)
		require.ErrorIs(t, err, errdefs.NoStub, name)
		assert.ErrorContains(t, err, "line 3 ", name)
	}
}

func TestAnIPXEScriptPastTheLimitGetsNoStub(t *testing.T) {
	for _, line := range []string{"initrd http://h/i\n", "set a b\n"} {
		_, err := stub.Make([]byte("#!ipxe\n"+strings.Repeat(line, 10_000)), source)
		require.NoError(t, err)
		_, err = stub.Make([]byte("#!ipxe\n"+strings.Repeat(line, 10_001)), source)
		require.ErrorContains(t, err, "more than 10000")
	}
}
