package userdata

import (
	"bytes"
	"errors"
	"slices"
)

var (
	errForCoreOS = errors.New("it seems to be for coreos-cloudinit, which cannot fetch it; " +
		"if it is for cloud-init, give that as the client")
	errForWindows = errors.New("it seems to be for Cloudbase-Init on Windows, which cannot fetch it; " +
		"if it is for cloud-init, give that as the client")
)

func cloudConfigStub(request StubRequest) ([]byte, error) {
	if request.Client != CloudInit {
		if err := checkIsForCloudInit(request.Payload); err != nil {
			return nil, err
		}
	}
	return cloudInitStub(request)
}

// checkIsForCloudInit looks for signs of the other programs that read a cloud-config or a MIME part. They would
// ignore cloud-init's stub without an error. It goes by lines, because a template is not YAML until it is rendered.
func checkIsForCloudInit(text []byte) error {
	if startsWithAny(bytes.TrimLeft(text, whiteSpace), windowsScriptStarts) {
		return errForWindows
	}
	for line := range bytes.Lines(text) {
		if startsWithAny(line, coreOSKeys) {
			return errForCoreOS
		}
		if startsWithAny(line, cloudbaseInitKeys) || showsWindows(line) {
			return errForWindows
		}
	}
	return nil
}

var (
	coreOSKeys          = []string{"coreos:", `"coreos":`}
	cloudbaseInitKeys   = []string{"set_timezone:", "set_hostname:"}
	windowsScriptStarts = []string{"#ps1", "<powershell>", "<script>", "rem cmd"}
	windowsCommands     = []string{"powershell -", "powershell c:", "cmd /", "netsh ", "net user ", "reg add "}
	windowsPathStarts   = []string{`\\`, "$env:", "%programdata%", "%programfiles%", "%systemdrive%", "%systemroot%"}
	windowsPrograms     = []string{".exe", ".ps1", ".cmd", ".bat"}
)

// showsWindows reports whether a line of YAML names a file to write or a command to run in the manner of Windows.
func showsWindows(line []byte) bool {
	const punctuation = whiteSpace + `-[]{}"':,&`
	line = bytes.TrimLeft(line, " \t")
	value := bytes.TrimLeft(bytes.TrimPrefix(line, []byte("write_files")), punctuation)
	if path, isPath := bytes.CutPrefix(value, []byte("path")); isPath {
		return isWindowsPath(bytes.TrimLeft(path, punctuation))
	}
	if groups, isGroups := bytes.CutPrefix(value, []byte("groups")); isGroups {
		return bytes.Contains(groups, []byte("Administrators"))
	}
	if command, isFlowList := bytes.CutPrefix(value, []byte("runcmd")); isFlowList {
		return isWindowsCommand(bytes.TrimLeft(command, punctuation))
	}
	return bytes.HasPrefix(line, []byte("- ")) && isWindowsCommand(value)
}

func isWindowsCommand(command []byte) bool {
	program := command
	if end := bytes.IndexAny(command, whiteSpace+`"',]`); end >= 0 {
		program = command[:end]
	}
	isWindowsProgram := slices.ContainsFunc(windowsPrograms, func(ending string) bool {
		return hasPrefixInAnyCase(program[max(len(program)-len(ending), 0):], ending)
	})
	return isWindowsProgram || isWindowsPath(command) || startsWithAny(command, windowsCommands) ||
		bytes.Contains(command, []byte(` C:\`))
}

func isWindowsPath(path []byte) bool {
	hasDrive := len(path) > 2 && path[1] == ':' && (path[2] == '\\' || path[2] == '/')
	return hasDrive || startsWithAny(path, windowsPathStarts)
}
