package userdata

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
)

const (
	jinjaHeader = "## template: jinja"
	// renderedValue stands for the result of an expression, which only the machine knows.
	renderedValue = "rendered_value"
	// maxJinjaDepth is far more than Python can compile.
	maxJinjaDepth = 1000
)

var jinjaHeaderLine = regexp.MustCompile(`(?i)^##\s*template:\s*jinja\s*$`)

var (
	blankAboveShebang = regexp.MustCompile(`^\n\s+#!`)
	// earlyJinjaHeader matches the header of a template among the comments at the top of a text.
	earlyJinjaHeader = regexp.MustCompile(`^\s*(#.*\n\s*)*?` + jinjaHeader)
)

// warnOfIgnoredJinjaHeader looks for the header of a template in a text that cloud-init does not render.
func (at place) warnOfIgnoredJinjaHeader(text []byte) {
	start := head(text, maxHeadSize)
	if !bytes.Contains(start, []byte(jinjaHeader)) || !bytes.Contains(text, []byte("{{")) {
		return
	}
	if match := earlyJinjaHeader.Find(start); match != nil {
		at.warn(lineAt(text, len(match)), "cloud-init would not render this template: "+
			"`%s` must be the very first line, and a part's type must be `%s`", jinjaHeader, jinjaType)
	}
}

// checkJinja refuses a template that cannot be rendered, and then checks what it may render to.
func checkJinja(at place, text []byte) {
	header, _, _ := bytes.Cut(text, []byte("\n"))
	if !jinjaHeaderLine.Match(head(header, maxHeadSize)) {
		at.refuse(1, "the very first line of a template must be `%s`, and nothing else", jinjaHeader)
		return
	}
	expressions := bytes.Count(text, []byte("{{"))
	if expressions > maxMarks {
		at.skip(fmt.Errorf("it has more than %d expressions", maxMarks))
		return
	}
	size := len(text) + expressions*len(renderedValue)
	at = at.holding(int64(size))
	if at.hasEnded() {
		return
	}
	template := jinjaTemplate{text: text, offset: len(header), rendered: make([]byte, 0, size)}
	if err := template.render(); err != nil {
		at.refuseFor(err)
		return
	}

	// The rendered text has the lines of the template, so it starts with the header's line end.
	content := bytes.TrimLeft(template.rendered, whiteSpace)
	mediaType := typeByHeader(content)
	if len(content) == 0 || bytes.HasPrefix(content, []byte(renderedValue)) {
		return
	}
	if !slices.Contains([]string{cloudConfigType, jsonPatchType, shellType, boothookType}, mediaType) {
		at.isGuess = template.hasTags && len(template.rendered)-len(content) >= template.firstTag
		at.refuse(lineAt(template.rendered, len(template.rendered)-len(content)),
			"cloud-init ignores a template unless its result starts with `#cloud-config` or `#!`")
		return
	}
	if mediaType == shellType && blankAboveShebang.Match(head(text[len(header):], maxHeadSize)) {
		at.refuse(2, "`#!` must come right after the template's first line, or the script cannot be executed")
		return
	}
	if template.isUnpredictable {
		return
	}
	at.isGuess = template.hasTags
	switch mediaType {
	case cloudConfigType:
		checkCloudConfig(at, template.rendered)
	case shellType:
		checkShellSyntax(at, template.rendered, interpreterName(content))
	case boothookType:
		checkBoothook(at, template.rendered)
	}
}
