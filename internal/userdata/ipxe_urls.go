package userdata

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// iPXE resolves a relative URL against the address of the running script. With a stub that address is the boot link,
// so such a script would fetch something else. This file finds those scripts.

// ipxeFetcher describes a command that can fetch.
type ipxeFetcher struct {
	// withValue lists its options that take a value.
	withValue []string
	// urlOption is an option whose value is a URL.
	urlOption string
	// urls is how many of its operands are URLs. The others are arguments for the image.
	urls int
	// takesImages says that the name of an image can stand in place of a URL.
	takesImages bool
}

var ipxeFetchers = func() map[string]ipxeFetcher {
	imageOptions := []string{"name", "timeout"}
	download := ipxeFetcher{withValue: imageOptions, urls: 1}
	useImage := ipxeFetcher{withValue: imageOptions, urls: 1, takesImages: true}
	useImages := ipxeFetcher{urls: maxParts, takesImages: true}
	useSignedImage := ipxeFetcher{withValue: []string{"name", "signer", "timeout"}, urls: 2, takesImages: true}
	useDisks := ipxeFetcher{withValue: []string{"drive", "filename", "extra", "label", "uuid"}, urls: maxParts}
	return map[string]ipxeFetcher{
		"imgfetch": download, "initrd": download, "module": download,
		"kernel": useImage, "imgselect": useImage, "imgload": useImage, "imgargs": useImage,
		"chain": useImage, "imgexec": useImage, "boot": useImage,
		"imgextract": useImage, "shim": useImage, "fdt": useImage,
		"imgverify": useSignedImage, "imgdecrypt": useSignedImage,
		"md5sum": useImages, "sha1sum": useImages, "sha256sum": useImages,
		"sanboot": useDisks, "sanhook": useDisks,
		"certstore": {withValue: []string{"subject"}, urls: 1, takesImages: true},
		"console": {
			withValue:   []string{"picture", "x", "y", "left", "right", "top", "bottom", "depth"},
			urlOption:   "picture",
			takesImages: true,
		},
	}
}()

// ipxeSettingsWithoutScheme are iPXE's own settings that hold no absolute URL, or often do not.
var ipxeSettingsWithoutScheme = []string{
	"asset", "board-serial", "buildarch", "busid", "busloc", "chip", "domain", "filename", "hostname", "ip", "ip6",
	"mac", "manufacturer", "next-server", "platform", "product", "serial", "user-class", "uuid", "version",
}

var (
	// ipxeScheme matches the start of an absolute URL. A scheme has no digits, and settings may spell it.
	ipxeScheme = regexp.MustCompile(`^(?:[A-Za-z_-]+:|(?:[A-Za-z_-]|\$\{[^}]*\})+://)`)
	// ipxeOwnAddress matches the settings that hold the address of the running script.
	ipxeOwnAddress = regexp.MustCompile(`\$\{(?:builtin/)?cwd?uri[:}]`)
)

// ipxeMenuChoice stands for a setting whose values are the labels of all menu items. No real one has this name.
const ipxeMenuChoice = "menu choice"

// ipxeURL is a word that a script fetches.
type ipxeURL struct {
	line int
	text string
}

// ipxeScan collects what a script fetches.
type ipxeScan struct {
	urls []ipxeURL
	// images has the names of the images that were fetched so far.
	images map[string]bool
	// values has all that the script assigns to each setting. Since goto can lead anywhere, each of them counts.
	values map[string][]string
	// size counts the URLs and the values.
	size int
}

// checkIPXEURLs fails if what a script does depends on the address that it was fetched from.
func checkIPXEURLs(script string) error {
	scan := ipxeScan{images: map[string]bool{}, values: map[string][]string{}}
	for command := range ipxeCommands(script) {
		if ipxeOwnAddress.MatchString(command.words) {
			return fmt.Errorf("line %d uses the script's own address, which would be the boot link", command.line)
		}
		scan.add(command)
		if scan.size > maxParts {
			return fmt.Errorf("it has more than %d fetches and assignments", maxParts)
		}
	}
	checked := map[string]bool{}
	for _, url := range scan.urls {
		if scan.mayBeRelative(url.text, checked) {
			return fmt.Errorf("line %d fetches a relative URL, which would resolve against the boot link", url.line)
		}
	}
	return nil
}

func (s *ipxeScan) add(command ipxeCommand) {
	switch command.name {
	case "set":
		setting, rest := cutWord(command.words)
		value, _ := cutWord(rest)
		s.assign(setting, value)
	case "item":
		_, operands := command.parseOptions([]string{"menu", "key"})
		label, _ := cutWord(operands)
		s.assign(ipxeMenuChoice, label)
	case "choose":
		_, operands := command.parseOptions([]string{"menu", "default", "timeout"})
		setting, _ := cutWord(operands)
		s.assign(setting, "${"+ipxeMenuChoice+"}")
	default:
		if fetcher, canFetch := ipxeFetchers[command.name]; canFetch {
			s.addFetches(command, fetcher)
		}
	}
}

func (s *ipxeScan) assign(setting, value string) {
	if value != "" {
		name := ipxeSettingName(setting)
		s.values[name] = append(s.values[name], value)
		s.size++
	}
}

func (s *ipxeScan) addFetches(command ipxeCommand, fetcher ipxeFetcher) {
	options, operands := command.parseOptions(fetcher.withValue)
	var targets []string
	if fetcher.urlOption != "" && options[fetcher.urlOption] != "" {
		targets = append(targets, options[fetcher.urlOption])
	}
	for range fetcher.urls {
		var target string
		target, operands = cutWord(operands)
		if target == "" {
			break
		}
		targets = append(targets, target)
	}

	for _, target := range targets {
		s.size++
		if !fetcher.takesImages || !s.images[target] {
			s.urls = append(s.urls, ipxeURL{line: command.line, text: target})
		}
		name := options["name"]
		if name == "" {
			name = defaultIPXEImageName(command.name, target)
		}
		s.images[name] = true
	}
}

// defaultIPXEImageName returns the last element of a URL's path. imgextract also drops its extension.
func defaultIPXEImageName(command, url string) string {
	if end := strings.IndexAny(url, "?#"); end >= 0 {
		url = url[:end]
	}
	name := url[strings.LastIndexByte(url, '/')+1:]
	if dot := strings.LastIndexByte(name, '.'); command == "imgextract" && dot >= 0 {
		return name[:dot]
	}
	return name
}

// mayBeRelative follows the setting that a URL starts with, unless that is in checked, and adds it there.
// A setting that neither the script nor iPXE gives a value comes from outside, and is taken to be an absolute URL.
func (s *ipxeScan) mayBeRelative(url string, checked map[string]bool) bool {
	if ipxeScheme.MatchString(url) {
		return false
	}
	reference, startsWithSetting := strings.CutPrefix(url, "${")
	if !startsWithSetting {
		return true
	}
	setting, _, _ := strings.Cut(reference, "}")
	name := ipxeSettingName(setting)
	if checked[name] {
		return false
	}
	checked[name] = true
	if len(s.values[name]) == 0 {
		return slices.Contains(ipxeSettingsWithoutScheme, name)
	}
	return slices.ContainsFunc(s.values[name], func(value string) bool { return s.mayBeRelative(value, checked) })
}

// ipxeSettingName drops the scope and the type from a setting such as net0/mac:hexhyp.
func ipxeSettingName(setting string) string {
	name, _, _ := strings.Cut(setting, ":")
	return name[strings.LastIndexByte(name, '/')+1:]
}
