package userdata

// The stub for cloud-init is a part handler: Python that cloud-init imports while it walks through the userData, with
// the network up. On import it fetches the payload, and walks through that with the handlers of the walk in progress.
// They get the same parts as from an inline payload, so vendor data ranks the same too.
//
// The Python is terse, because a whole stub must fit into 2,048 bytes. It needs Python 3.6.

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/placeholder"
)

// handlerStart makes the module a handler of nothing.
//
// cloud-init names handlers by number, and counts anew for vendor data. This one takes itself out of Python's
// modules, or it would be found in the place of the vendor's first. Without a frequency, it is never called.
const handlerStart = `import glob,hashlib,os,sys,time,urllib.request as r
from cloudinit import handlers as h,helpers
def list_types():del sys.modules[__name__];return[]
frequency=0
`

// handlerBeginAttempt makes sure that no failure goes unseen or lasts, until handlerEndAttempt undoes it.
//
// cloud-init only logs an exception from an import, and reports success. So a method that it calls after the walk
// is made to raise one, which fails the boot. This comes first, to cover a cloud-init whose insides have changed.
//
// p is the state of the walk, which is among a caller's variables f, and i is the instance's folder.
//
// cloud-init marks a step as done for the instance before it runs it. Unless the payload has been handled on an
// earlier boot, the marks consume_data and config_* are removed. The boot after one that failed, or was cut
// short, is then a first boot again.
const handlerBeginAttempt = `def F(_):raise OSError('bootstore: no payload')
H=helpers.ContentHandlers;I=H.items;H.items=F;f=sys._getframe()
while'pdata'not in f.f_locals:f=f.f_back
f=f.f_locals;p=f['pdata'];D=p['data'];i=D.get_ipath()
if p['frequency']!='always':[*map(os.remove,glob.glob(i+'/sem/con*'))]
`

const handlerEndAttempt = "open(i+'/sem/consume_data','a');H.items=I\n"

// handlerOpener makes o, which trusts the machine's CAs, and handlerOpenerWithCA one that trusts its argument.
// The flag lets an intermediate CA be trusted, and turns off strictness that Python 3.13 added. Both are as in curl.
const (
	handlerOpener       = "o=r.build_opener()\n"
	handlerOpenerWithCA = `c=r.ssl.create_default_context(cadata='''%s''');c.verify_flags=1<<19
o=r.build_opener(r.HTTPSHandler(0,c))
`
)

// handlerFetch leaves the payload in d. The arguments are the link, the end of the name of k, the condition that
// d is not the payload, the path to fetch, and the lines that follow a fetch.
//
// The download is kept in the file k, which only root can read from the start, so later boots need no server.
// Without process_response, urllib follows no redirect. g returns what to say if the body is not the
// payload, and the body. No message has the link.
const handlerFetch = `o.process_response={};u='%s'
def g(x):
 try:x=o.open(u+x,None,30);return{2:'wrong digest',3:'redirect'}.get(x.code//100,x.code),x.read()
 except Exception as e:return e,b''
S=lambda d:hashlib.sha256(d).hexdigest();k=i+'/bootstore-%s';n=0
d=open(os.open(k,os.O_CREAT,384),'rb').read()
while %s:
 if n:print('bootstore:',e,flush=1);e==404 and g('/ended')[1]==b'ended\n'and F(0);time.sleep(min(n,8))
 e,d=g(%s);n+=1%s
if n:open(k,'wb').write(d)
`

const (
	// handlerCutReporter moves the first line of d to R if it has this digest.
	handlerCutReporter = ";R=d[:d.find(10)+1];R*=S(R)[:32]=='%s';d=d[len(R):]"
	// A following stub's download starts with the file's digest, the payload's (P) and the reporter (R).
	handlerIsPartial    = "S(d[d.find(10)+1:]).encode()!=d[:64]"
	handlerCutFollowing = "x=d.find(10)+1;P=d[65:129];R=d[130:x];d=d[x:]\n"
	handlerRunReporter  = "if n:exec(R)\n"
	// handlerSetValues takes the entries of a dictionary.
	handlerSetValues = "import re;V={%s};d=re.sub(b'|'.join(V),lambda m:V[m[0]],d)\n"
)

// handlerFill reads the values from the comments that follow it.
const handlerFill = `for x in open(__file__,'rb').read().splitlines():
 if x[:2]==b'#=':x=x[2:].split(b' ',2);d=d.replace(x[0]+x[1],x[2])
`

// handlerWalk hands the payload's parts to cloud-init. The argument is the number of parts in the stub.
//
// The count is raised because this module still has its number, and the payload may bring handlers of its own.
// _filter_xdata drops the parts for another launch index.
//
// Parts without a name are numbered, and a script is stored under its name. If a tool has added parts to the stub,
// as EKS does, their numbers would clash with the payload's. Those then get the name of the stub's part in front.
const handlerWalk = `s=D.datasource;p['handlercount']+=1
x=(f['_filename']+'-')*(len(s.userdata.get_payload())>%d)
h.walk(s._filter_xdata(s.ud_proc.process(d)),lambda p,n,*a:h.walker_callback(p,x*(n[:5]=='part-')+n,*a),p)
`

// handlerSkip makes the outer walk pass over the parts that stayed inline, since the inner one has had them.
const handlerSkip = "p['excluded']+=%s,\n"

// partHandler returns the handler for a stub that has, after it, inline parts of these media types.
func partHandler(request StubRequest, inlineTypes []string) string {
	code := handlerStart + handlerBeginAttempt
	if request.CA == nil {
		code += handlerOpener
	} else {
		code += fmt.Sprintf(handlerOpenerWithCA, request.CA)
	}
	code += handlerDownload(request)
	if values := request.valueLines("#="); values != "" {
		code += handlerFill + values
	}
	if len(request.Values) > 0 {
		code += fmt.Sprintf(handlerSetValues, pythonEntries(request.Values))
	}
	if request.Reports != NoReports {
		code += handlerRunReporter
	}
	code += fmt.Sprintf(handlerWalk, 1+len(inlineTypes))
	if len(inlineTypes) > 0 {
		code += fmt.Sprintf(handlerSkip, pythonStrings(inlineTypes))
	}
	return code + handlerEndAttempt
}

// handlerDownload returns the lines that leave the payload in d, and any reporter in R.
func handlerDownload(request StubRequest) string {
	path := "'" + request.fetchPath(pythonReporter) + "'"
	if request.Follow {
		var bootID string
		if request.Reports != NoReports {
			bootID = "B=os.urandom(16).hex()\n"
			path += "'&boot='+B"
		}
		name := digest.Of([]byte(request.link)).Hex()[:8]
		return bootID + fmt.Sprintf(handlerFetch, request.link, name, handlerIsPartial, path, "") + handlerCutFollowing
	}
	var cutReporter string
	if request.Reports != NoReports {
		cutReporter = fmt.Sprintf(handlerCutReporter, request.reporterPin(pythonReporter))
	}
	sum := digest.Of(request.Payload).Hex()
	return fmt.Sprintf(handlerFetch, request.link, sum[:6], "S(d)!='"+sum+"'", path, cutReporter)
}

func pythonEntries(values []placeholder.Value) string {
	var entries string
	for _, value := range values {
		entries += fmt.Sprintf(`b'<\x3c%s>>':b'%s',`, value.Key, escapeBytes(value.Text, `\x%02x`))
	}
	return entries
}

// pythonStrings returns the texts as literals, with commas between them. Python knows all of Go's escapes.
func pythonStrings(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = strconv.QuoteToASCII(text)
	}
	return strings.Join(literals, ",")
}

// cloudInitStub returns an archive with the handler as its one part. That starts with #cloud-config,
// and only such userData does Gardener's provider for GCP give to cloud-init.
func cloudInitStub(request StubRequest) ([]byte, error) {
	request.recordNeeds(Needs{Reader: readerOfCloudInit})
	stub := []byte(archivePrefix + "\n- |\n")
	for line := range strings.Lines("#part-handler\n" + partHandler(request, nil)) {
		stub = append(stub, ' ')
		stub = append(stub, line...)
	}
	return stub, nil
}
