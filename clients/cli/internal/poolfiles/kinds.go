package poolfiles

import (
	"path/filepath"
	"slices"
	"strings"
)

// certainty says what content can overrule a file's name.
type certainty int

const (
	// unlessLikeUserData gives way to content that has a format of userData, or is a mistake away from one.
	unlessLikeUserData certainty = iota
	// unlessKnownFormat gives way only to the former. A README may well start with the heading "# cloud-config".
	unlessKnownFormat
	// always is for files that pass for userData, by their "#!" or "#include".
	always
)

const (
	documentation = "documentation"
	sourceCode    = "source code"
	projectFile   = "a file of another tool"
	binaryFile    = "an image, an archive or another binary file"
)

// kind is a kind of file that is not userData.
type kind struct {
	reason    string
	certainty certainty
	// patterns are for the name in lower case.
	patterns []string
}

// kinds are tried in order.
var kinds = []kind{
	{reason: sourceCode, certainty: always, patterns: strings.Fields(`*.c *.cc *.cpp *.h *.hpp`)},
	{reason: projectFile, certainty: always, patterns: strings.Fields(`
		makefile gnumakefile justfile jenkinsfile gradlew gradlew.bat mvnw mvnw.cmd *.mk`)},
	{reason: documentation, certainty: unlessKnownFormat, patterns: strings.Fields(`
		*.md *.markdown *.mdx *.rst *.adoc *.html *.pdf *.docx *.xlsx *.pptx *.drawio
		readme readme.txt license license.txt licence licence.txt copying notice notice.txt authors
		changelog changelog.txt contributing`)},
	{reason: documentation, certainty: unlessLikeUserData, patterns: strings.Fields(`notes notes.txt todo todo.txt`)},
	{reason: "a file of Terraform", certainty: unlessKnownFormat, patterns: strings.Fields(`
		*.tf *.tf.json *.tofu *.tfvars *.tfvars.json *.tfstate *.tfstate.* *.tfplan tfplan *.hcl`)},
	{reason: sourceCode, certainty: unlessKnownFormat, patterns: strings.Fields(`
		*.go *.rs *.java *.kt *.cs *.ts *.tsx *.jsx *.css *.proto *.sql *.bicep *.jsonnet *.libsonnet *.cue *.rego`)},
	{reason: binaryFile, certainty: unlessKnownFormat, patterns: strings.Fields(`
		*.png *.jpg *.jpeg *.gif *.svg *.ico *.webp *.mp4 *.iso *.qcow2 *.vmdk *.jar *.exe *.deb *.rpm *.pyc`)},
	{reason: "a key or a certificate", certainty: unlessKnownFormat, patterns: strings.Fields(`
		*.pem *.key *.crt *.pub *.p12 *.token id_rsa id_ecdsa id_ed25519`)},
	{reason: projectFile, certainty: unlessKnownFormat, patterns: strings.Fields(`
		dockerfile dockerfile.* *.dockerfile containerfile vagrantfile codeowners go.mod go.sum go.work go.work.sum
		*.lock *-lock.json *-lock.yaml *.log *.csv *.tsv *.patch *.diff *.gradle *.bazel *.code-workspace`)},
	{reason: sourceCode, certainty: unlessLikeUserData, patterns: strings.Fields(`*.py *.rb *.pl *.js *.mjs *.cjs`)},
	{reason: projectFile, certainty: unlessLikeUserData, patterns: strings.Fields(`
		package.json tsconfig*.json renovate.json* composer.json cdk.json *.schema.json pom.xml
		requirements*.txt cmakelists.txt pyproject.toml cargo.toml mise.toml setup.cfg tox.ini ansible.cfg flake.nix
		compose.y*ml docker-compose*.y*ml chart.y*ml values.y*ml values[-.]*.y*ml kustomization.y*ml helmfile.y*ml
		mkdocs.y*ml taskfile.y*ml atlantis.y*ml pulumi*.y*ml action.y*ml codecov.y*ml cloudbuild.y*ml buildspec.y*ml
		azure-pipelines.y*ml bitbucket-pipelines.y*ml kubeconfig kubeconfig.y*ml *.env`)},
}

// kindOf returns a kind with no reason if the name says nothing.
func kindOf(name string) kind {
	for _, candidate := range kinds {
		if matchesAny(candidate.patterns, name) {
			return candidate
		}
	}
	return kind{}
}

var leftoverPatterns = strings.Fields(`*~ #*# *.bak *.orig *.rej *.swp *.swo thumbs.db desktop.ini *:zone.identifier`)

// isLeftover reports whether an editor, a merge or a file manager left the file.
func isLeftover(name string) bool { return matchesAny(leftoverPatterns, name) }

func matchesAny(patterns []string, name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, name) // The patterns are well-formed.
		return matches
	})
}
