package userdata

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-semver/semver"
	ignitionerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/v3_0"
	"github.com/coreos/ignition/v2/config/v3_1"
	"github.com/coreos/ignition/v2/config/v3_2"
	"github.com/coreos/ignition/v2/config/v3_3"
	"github.com/coreos/ignition/v2/config/v3_4"
	"github.com/coreos/ignition/v2/config/v3_5"
	newestspec "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
)

// Ignition's library trusts its input, so these bound what it gets. Each cost is the most that it takes for one.
const (
	maxIgnitionValues = 10_000
	ignitionValueCost = 2 << 10
	maxIgnitionDepth  = 100
	// Each line of a systemd unit ends in an escape.
	maxIgnitionEscapes = 100_000
	ignitionEscapeCost = 300
	// The library compares each link with every path, and each partition with every other.
	maxIgnitionPairs = 50_000
	ignitionPairCost = 1 << 10
)

// ignitionValidators has the library's validator for each stable spec.
var ignitionValidators = map[string]func([]byte) (report.Report, error){
	"3.0.0": validatorOf(v3_0.Parse),
	"3.1.0": validatorOf(v3_1.Parse),
	"3.2.0": validatorOf(v3_2.Parse),
	"3.3.0": validatorOf(v3_3.Parse),
	"3.4.0": validatorOf(v3_4.Parse),
	"3.5.0": validatorOf(v3_5.Parse),
}

func validatorOf[Config any](parse func([]byte) (Config, report.Report, error)) func([]byte) (report.Report, error) {
	return func(text []byte) (result report.Report, err error) {
		// The library follows nil pointers in some invalid configs.
		defer func() {
			if recover() != nil {
				err = errors.New("its validator crashes on it")
			}
		}()
		_, result, err = parse(text)
		return result, err
	}
}

func checkIgnition(at place, text []byte) {
	at = at.holding(2 * int64(len(text))) // for the outline, and one embedded file
	if at.hasEnded() {
		return
	}
	outline := outlineIgnition(at, text)
	at.checkOutline("Ignition", outline.text, func() { outline.check(at) })
}

func (o *ignitionOutline) check(at place) {
	var config struct{ Ignition struct{ Version string } }
	err := json.Unmarshal(o.text, &config)
	if at.refuseBrokenJSON("Ignition JSON", o.text, err) {
		return
	}
	version, versionErr := semver.NewVersion(config.Ignition.Version)
	if err != nil || versionErr != nil {
		at.refuse(noLine, `the Ignition config has no valid ignition.version, which is a string such as "3.3.0"`)
		return
	}
	validate := ignitionValidators[fmt.Sprintf("%d.%d.%d", version.Major, version.Minor, version.Patch)]
	switch {
	case version.Major == 2:
		// Flatcar still runs these, but the library no longer reads them.
	case newestspec.MaxVersion.LessThan(*version):
		at.skip(fmt.Errorf("its Ignition spec is newer than %s, the newest that bootstore knows", newestspec.MaxVersion))
	case validate == nil:
		at.refuse(noLine, "Ignition would stop the boot: ignition.version: %s", ignitionerrors.ErrUnknownVersion)
	case version.PreRelease != "":
		at.warn(noLine, "Ignition accepts an experimental spec only until that is stable: remove the version's suffix")
	default:
		o.validate(at, validate)
	}
}

func (o *ignitionOutline) validate(at place, validate func([]byte) (report.Report, error)) {
	escapes := bytes.Count(o.text, []byte(`\`))
	if o.values > maxIgnitionValues || o.depth > maxIgnitionDepth || escapes > maxIgnitionEscapes {
		at.skip(fmt.Errorf("it has more than %d values, %d escapes or %d levels",
			maxIgnitionValues, maxIgnitionEscapes, maxIgnitionDepth))
		return
	}
	cost := int64(5*len(o.text) + o.values*ignitionValueCost + escapes*ignitionEscapeCost)
	pairs := 0
	at.parse(o.text, cost, func() { pairs = countIgnitionPairs(o.text) })
	if pairs > maxIgnitionPairs {
		at.skip(errors.New("it has too many links or partitions"))
		return
	}
	at.parse(o.text, cost+int64(pairs)*ignitionPairCost, func() {
		result, err := validate(o.text)
		if err != nil && !result.IsFatal() {
			at.refuse(noLine, "Ignition would stop the boot: %s", err)
		}
		// The library reports unused keys in random order.
		slices.SortStableFunc(result.Entries, func(a, b report.Entry) int { return offsetOf(a) - offsetOf(b) })
		for _, entry := range result.Entries {
			at.reportIgnitionEntry(entry)
		}
	})
}

func offsetOf(entry report.Entry) int {
	if entry.Marker.StartP == nil {
		return 0
	}
	return int(entry.Marker.StartP.Index)
}

// countIgnitionPairs counts the library's comparisons. One with a long path counts as several.
func countIgnitionPairs(text []byte) int {
	var config struct {
		Storage struct {
			Files, Directories []struct{}
			Links              []struct{ Path, Target string }
			Disks              []struct{ Partitions []struct{} }
		}
	}
	_ = json.Unmarshal(text, &config) // The library reports wrong types.
	storage := config.Storage
	paths := len(storage.Files) + len(storage.Directories) + len(storage.Links)
	pairs := 0
	for _, link := range storage.Links {
		pairs += paths * (1 + len(link.Path)/1024)
	}
	for _, disk := range storage.Disks {
		pairs += len(disk.Partitions) * len(disk.Partitions)
	}
	return pairs
}

func (at place) reportIgnitionEntry(entry report.Entry) {
	line, _ := entry.Marker.Start()
	// Older versions of Ignition run a config in which a file and a unit have the same path.
	if entry.Kind.IsFatal() && entry.Message != ignitionerrors.ErrPathConflictsSystemd.Error() {
		at.refuse(int(line), "Ignition would stop the boot: %s", ignitionReason(entry))
	} else if entry.Kind != report.Info {
		at.warn(int(line), "%s", ignitionReason(entry))
	}
}

// ignitionReason prints an entry of the library's report without the values that it quotes.
type ignitionReason report.Entry

// ignitionQuotes matches the values in the library's messages. Its groups are the words around them.
var ignitionQuotes = regexp.MustCompile(`(?s)(unmarshal number) \S+|(after section name).*|(expected base64).*|(unit) ".*"`)

func (r ignitionReason) String() string {
	if key, isUnused := strings.CutPrefix(r.Message, "unused key "); isUnused {
		return "Ignition does not know " + describeKey(key) + " in this spec, and would ignore it"
	}
	message := ignitionQuotes.ReplaceAllString(r.Message, "$1$2$3$4")
	if r.Context.Len() == 0 {
		return message
	}
	return strings.TrimPrefix(r.Context.String(), "$.") + ": " + message
}

// quotedCharacter matches the character that a JSON syntax error quotes.
var quotedCharacter = regexp.MustCompile(`^(invalid character) '(\\.[^']*|[^\\])'`)

// refuseBrokenJSON reports whether err is a syntax error.
func (at place) refuseBrokenJSON(name string, text []byte, err error) bool {
	broken, ok := errors.AsType[*json.SyntaxError](err)
	if ok {
		reason := quotedCharacter.ReplaceAllString(broken.Error(), "$1")
		at.refuse(lineAt(text, int(broken.Offset)-1), "broken %s: %s", name, reason)
	}
	return ok
}
