package userdata

// A PowerShell stub is the payload with another script in the place of its own, so its header or its tags stay.
// It uses only what Windows PowerShell 5.1 has. Its text is terse, because a stub must fit into 2,048 bytes.

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bootstore/bootstore/internal/digest"
)

// powerShellStart stops at any error, and turns on TLS 1.2, which older Windows leaves off.
//
// $k is the file that keeps the payload, named after the start of its digest. It is in the folder
// LocalApplicationData (28), which is created (32768) in the account's profile, where other users cannot read.
const powerShellStart = `$ErrorActionPreference='Stop';[Net.ServicePointManager]::SecurityProtocol=3072
$k=Join-Path ([Environment]::GetFolderPath(28,32768)) bootstore-%.8s
`

// powerShellTrust declares [B]::T, which makes a request trust the CAs in the argument and no others.
//
// It is C#, because the callback runs on a thread that cannot run PowerShell. The name must match (e&3). The chain
// is built again with the CAs, allowing an unknown root (16) and without revocation, and must then have one of them.
const powerShellTrust = `Add-Type 'using System;using System.Security.Cryptography.X509Certificates;` +
	`public class B{public static void T(System.Net.HttpWebRequest r){r.ServerCertificateValidationCallback=(s,c,h,e)=>{` +
	`var a="%s";var p=h.ChainPolicy;` +
	`foreach(var x in a.Split())p.ExtraStore.Add(new X509Certificate2(Convert.FromBase64String(x)));` +
	`p.RevocationMode=0;p.VerificationFlags=(X509VerificationFlags)16;` +
	`if(((int)e&3)==0&&h.Build((X509Certificate2)c))foreach(var x in h.ChainElements)` +
	`if(a.Contains(Convert.ToBase64String(x.Certificate.RawData)))return true;return false;};}}'` +
	` -IgnoreW -wa 0` + "\n"

// powerShellFetch leaves the download in $k. The arguments are the link, the call of [B]::T or nothing,
// the condition that $k is not the payload, and the path to fetch.
//
// g fetches a path under the link into $k, and returns what to say if that is not the payload. $n is the next pause.
// The download's text goes into $s in Latin-1 ($t), which keeps every byte. $p is the program that will run it.
const powerShellFetch = `$u='%s';$t=[Text.Encoding]::GetEncoding(28591);$o=[IO.File]
function g($x){$f=$o::Create($k);try{$r=[Net.WebRequest]::Create($u+$x)
$r.AllowAutoRedirect=0;%s$r=$r.GetResponse();$r.GetResponseStream().CopyTo($f)
('wrong digest','redirect')[$r.StatusCode-gt299]}catch{$_.Exception.GetBaseException().Message};$f.Close()}
for($n=0;!(Test-Path $k)-or%s;$n+=$n-lt8){if($n){"bootstore: $e"
if($e-match404){$e=g /ended;if((gc $k)-ceq'ended'){ri $k;exit 1}};sleep $n};$e=g "%s"}
$s=$t.GetString($o::ReadAllBytes($k));$p="$PSHOME/$(('powershell','pwsh')[$PSEdition-eq'Core'])"
`

// These lines cut the download in $s down to the script. What comes before the payload is $n bytes long.
const (
	// powerShellCut takes the size of the payload, the line that runs a reporter or nothing, and the script's
	// offset and length.
	powerShellCut          = "$n=$s.Length-%d;%s$s=$s.Substring($n+%d,%d)\n"
	powerShellLoadReporter = "if($n){iex $s.Remove($n)};"
	// powerShellCutFollowing takes the line that runs a reporter or nothing, and the sizes of the text before the
	// script and around it.
	powerShellCutFollowing  = "$n=$s.IndexOf([char]10)+1;%s$s=$s.Substring($n+%d,$s.Length-$n-%d)\n"
	powerShellLoadFollowing = "$h=$s.Substring(65,64);iex $s.Substring(130,$n-130);"
	// powerShellVerifyFollowing declares c, which says whether what follows the first line has the digest in that line.
	powerShellVerifyFollowing = `function c{$b=$o::ReadAllBytes($k);$j=[Array]::IndexOf($b,[byte]10)+1
$j-gt130-and(Get-FileHash -InputStream([IO.MemoryStream]::new($b,$j,$b.Length-$j))).Hash-eq$t.GetString($b,0,64)}
`
)

// powerShellFill takes the lines of values.
const powerShellFill = "($v=@'\n%s'@-split'\\r?\\n')|%%{$a,$b,$c=$_-split' ',3;$s=$s.Replace($a+$b,$c)}\n"

// The stub's own values are in base64. powerShellSetValues takes a powerShellValue for each, and fills them in at once.
const (
	powerShellValue     = "$w['<'+'<%s>>']=$t.GetString([Convert]::FromBase64String('%s'))\n"
	powerShellSetValues = "$w=[hashtable]::new()\n%s$s=[regex]::Replace($s,$w.Keys-join'|',{$w[$args[0].Value]})\n"
)

// powerShellRun runs the script in a PowerShell of its own, so that nothing that the stub has set can reach it.
const powerShellRun = `$o::WriteAllText("$k.ps1",$s,$t)
&$p -NonI -Ex Bypass -File "$k.ps1"
$c=$LASTEXITCODE;ri "$k.ps1"
`

// The payload stays only if the script runs again: with <persist>, or after an exit status that asks for that.
const (
	powerShellForget = "if($c-notin1002,1003,3010){ri $k}\n"
	powerShellExit   = "exit $c\n"
)

var (
	powerShellHeader = regexp.MustCompile(`^#ps1(_sysnative|_x86)?[ \t]*\r?\n`)
	persistTag       = regexp.MustCompile(`(?i)<persist>\s*true`)
	// argumentsTag captures the arguments beyond those that make no difference to a script that the stub runs.
	argumentsTag = regexp.MustCompile(
		`(?i)<powershellArguments>(?:\s|-ExecutionPolicy\s+\w+|-NoProfile|-NonInteractive|-NoLogo)*([^<]*)`)
)

func powerShellStub(request StubRequest) ([]byte, error) {
	payload := request.Payload
	layout, err := findPowerShellScript(payload)
	if err != nil {
		return nil, err
	}

	if request.hasValueFor(layout.before) || request.hasValueFor(layout.after) {
		return nil, errValueStaysInline
	}
	request.recordNeeds(Needs{Reader: readerOfPowerShell, Fixed: fingerprint(layout.before, layout.after), IsGzip: request.fromGzip})

	stub := bytes.Clone(layout.before)
	keptName := digest.Of(payload)
	if request.Follow {
		keptName = digest.Of([]byte(request.link))
	}
	stub = fmt.Appendf(stub, powerShellStart, keptName.Hex())
	trust := ""
	if request.CA != nil {
		stub = fmt.Appendf(stub, powerShellTrust, certificatesInBase64(request.CA))
		trust = "[B]::T($r);"
	}
	if request.Follow {
		stub = append(stub, powerShellDownloadFollowing(request, layout, trust)...)
	} else {
		stub = append(stub, powerShellDownload(request, layout, trust)...)
	}
	if values := request.valueLines(""); values != "" {
		stub = fmt.Appendf(stub, powerShellFill, values)
	}
	if len(request.Values) > 0 {
		var lines []byte
		for _, value := range request.Values {
			lines = fmt.Appendf(lines, powerShellValue, value.Key, base64.StdEncoding.EncodeToString([]byte(value.Text)))
		}
		stub = fmt.Appendf(stub, powerShellSetValues, lines)
	}
	stub = append(stub, powerShellRun...)
	if !persistTag.Match(layout.before) && !persistTag.Match(layout.after) {
		stub = append(stub, powerShellForget...)
	}
	stub = append(stub, powerShellExit...)
	return append(stub, layout.after...), nil
}

// powerShellDownload returns the lines that leave the script in $s. They accept the payload with or without a reporter.
func powerShellDownload(request StubRequest, layout powerShellLayout, trust string) string {
	digests := digest.Of(request.Payload).Hex()
	var loadReporter string
	if request.Reports != NoReports {
		line := reporterLines[request.reporter(powerShellReporter)]
		digests += "|^" + digest.Of(append([]byte(line), request.Payload...)).Hex()[:pinLength]
		loadReporter = powerShellLoadReporter
	}
	isWrong := "(Get-FileHash $k).Hash-notmatch'" + digests + "'"
	return fmt.Sprintf(powerShellFetch, request.link, trust, isWrong, request.fetchPath(powerShellReporter)) +
		fmt.Sprintf(powerShellCut, len(request.Payload), loadReporter, layout.start, layout.end-layout.start)
}

func powerShellDownloadFollowing(request StubRequest, layout powerShellLayout, trust string) string {
	lines := powerShellVerifyFollowing
	path := request.fetchPath(powerShellReporter)
	var loadReporter string
	if request.Reports != NoReports {
		lines += "$i=[Guid]::NewGuid()\n"
		path += "&boot=$i"
		loadReporter = powerShellLoadFollowing
	}
	around := layout.start + len(request.Payload) - layout.end
	return lines + fmt.Sprintf(powerShellFetch, request.link, trust, "!(c)", path) +
		fmt.Sprintf(powerShellCutFollowing, loadReporter, layout.start, around)
}

// powerShellLayout says where a payload has its script, and what a stub keeps before and after its own.
type powerShellLayout struct {
	start, end    int
	before, after []byte
}

func findPowerShellScript(payload []byte) (powerShellLayout, error) {
	if header := powerShellHeader.Find(head(payload, maxShebangSize)); header != nil {
		return powerShellLayout{end: len(payload), before: header}, nil
	}
	start := bytes.Index(payload, []byte(powerShellOpenTag)) + len(powerShellOpenTag)
	end := bytes.Index(payload, []byte(powerShellCloseTag))
	hasOneBlock := bytes.Count(payload, []byte(powerShellOpenTag)) == 1 &&
		bytes.Count(payload, []byte(powerShellCloseTag)) == 1 && start <= end
	if !hasOneBlock {
		return powerShellLayout{}, errors.New("it has neither a #ps1 header as its first line, nor one pair of <powershell> tags")
	}
	if !IsASCII(payload) {
		return powerShellLayout{}, errors.New("it is not ASCII, so clients differ in how they decode it")
	}
	if len(payload)-(end-start) > MaxStubSize {
		return powerShellLayout{}, errStubTooLarge
	}
	for _, tags := range [][]byte{payload[:start], payload[end:]} {
		if match := argumentsTag.FindSubmatch(tags); match != nil && len(match[1]) > 0 {
			return powerShellLayout{}, errors.New("its <powershellArguments> would apply to the stub, and not to the script")
		}
	}
	before := slices.Concat(payload[:start], []byte("\n"))
	return powerShellLayout{start: start, end: end, before: before, after: payload[end:]}, nil
}

// certificatesInBase64 returns the certificates of a PEM file, with a space between them.
func certificatesInBase64(pem []byte) string {
	var certificates []string
	for line := range strings.Lines(string(unwrapPEM(pem))) {
		if !strings.HasPrefix(line, "-") {
			certificates = append(certificates, strings.TrimSpace(line))
		}
	}
	return strings.Join(certificates, " ")
}
