package userdata

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// cloudConfigRule has the top-level keys of old and current versions of cloud-init, and the types of the common modules.
var cloudConfigRule = sync.OnceValue(func() *rule {
	anything := &rule{types: yamlAny}
	text := &rule{types: yamlText}
	texts := &rule{types: yamlList, items: text}
	mapping := &rule{types: yamlMapping}
	boolean := &rule{types: yamlBoolean | yamlText | yamlNumber, faultOf: faultOfBoolean}
	words := &rule{types: yamlList, items: &rule{types: yamlScalar}}

	file := &rule{types: yamlMapping, needsKey: "path"}
	file.allow(text, "path content owner")
	file.allow(boolean, "append defer")
	file.allow(mapping, "source")
	file.allow(&rule{types: yamlText | yamlNumber | yamlNull, faultOf: faultOfPermissions}, "permissions")
	file.allow(&rule{types: yamlText | yamlNull, faultOf: faultOfEncoding}, "encoding")

	user := &rule{types: yamlText | yamlList | yamlMapping, hyphensAreUnderscores: true}
	user.allow(text, "name shell homedir")
	user.allow(boolean, "lock_passwd system no_create_home no_log_init no_user_group create_groups")
	user.allow(&rule{types: yamlText | yamlList | yamlNull, items: text}, "ssh_authorized_keys ssh_import_id")
	user.allow(anything, `default doas expiredate gecos groups hashed_passwd inactive known passwd plain_text_passwd
		primary_group selinux_user snapuser ssh_redirect_user sudo uid`)

	config := &rule{types: yamlMapping}
	config.allow(listOf(&rule{types: yamlText | yamlList | yamlNull, items: words.items}), "bootcmd runcmd")
	config.allow(listOf(file), "write_files")
	config.allow(&rule{types: yamlText | yamlList | yamlMapping, items: user}, "users")
	config.allow(&rule{types: yamlText | yamlList | yamlMapping}, "groups")
	config.allow(listOf(&rule{types: yamlText | yamlList | yamlMapping}), "packages")
	config.allow(listOf(words), "mounts")
	config.allow(listOf(mapping), "fs_setup")
	config.allow(texts, "ssh_authorized_keys ssh_genkeytypes")
	config.allow(text, "final_message fqdn hostname password timezone")
	config.allow(boolean, `allow_public_ssh_keys create_hostname_file disable_ec2_metadata disable_root
		manage_resolv_conf package_reboot_if_required package_update package_upgrade prefer_fqdn_over_hostname
		preserve_hostname ssh_deletekeys`)
	config.allow(mapping, `apt ca_certs ca-certs chpasswd disk_setup growpart keyboard ntp phone_home power_state
		resolv_conf snap ssh_keys swap yum_repos`)

	// The other modules.
	config.allow(anything, `ansible apk_repos apt_pipelining authkey_hash autoinstall byobu_by_default chef
		device_aliases disable_root_opts drivers fan grub_dpkg grub-dpkg landscape locale locale_configfile lxd
		manage_etc_hosts mcollective mount_default_fields no_ssh_fingerprints puppet random_seed resize_rootfs
		rh_subscription rpi rsyslog salt_minion spacewalk ssh ssh_fp_console_blacklist ssh_import_id
		ssh_key_console_blacklist ssh_publish_hostkeys ssh_pwauth ssh_quiet_keygen ubuntu_pro updates user
		vendor_data wireguard yum_repo_dir zypper`)
	// The settings of cloud-init itself.
	config.allow(anything, `cloud_config_modules cloud_final_modules cloud_init_modules datasource datasource_list
		def_log_file launch-index log_cfgs manual_cache_clean merge_how merge_type output reporting
		syslog_fix_perms system_info unverified_modules vendor_data2 version`)
	// The keys of earlier versions.
	config.allow(anything, `apt_custom_sources_list apt_ftp_proxy apt_http_proxy apt_https_proxy apt_mirror
		apt_mirror_search apt_mirror_search_dns apt_preserve_sources_list apt_proxy apt_reboot_if_required apt_sources
		apt_update apt_upgrade debconf_selections migrate ubuntu_advantage`)
	// The keys of Amazon Linux and of Cloudbase-Init.
	config.allow(anything, "repo_releasever repo_update repo_upgrade repo_upgrade_exclude set_hostname set_timezone")
	return config
})

func listOf(item *rule) *rule { return &rule{types: yamlList, items: item} }

// allow adds keys, separated by white space, whose values follow one rule.
func (r *rule) allow(value *rule, keys string) {
	if r.keys == nil {
		r.keys = map[string]*rule{}
	}
	for key := range strings.FieldsSeq(keys) {
		r.keys[key] = value
	}
}

// isOneOf compares a scalar with words in lower case.
func isOneOf(value *yaml.Node, words string) bool {
	return len(value.Value) <= maxWordSize &&
		slices.Contains(strings.Fields(words), strings.ToLower(strings.TrimSpace(value.Value)))
}

func faultOfBoolean(value *yaml.Node) string {
	if isOneOf(value, "true false yes no on off 1 0") {
		return ""
	}
	return "must be true or false"
}

func faultOfEncoding(value *yaml.Node) string {
	if value.Value == "" || typeOf(value) == yamlNull ||
		isOneOf(value, "b64 base64 gz gzip gz+b64 gz+base64 gzip+b64 gzip+base64 text/plain") {
		return ""
	}
	return "is none that cloud-init knows, such as b64 or gz+b64, so the content would not be decoded"
}

var (
	// decimalMode matches the numbers that make sense as a file's mode only if they are read as octal.
	decimalMode = regexp.MustCompile(`^([67][0-7][0-7]|4[04][04]|5[05][05])$`)
	octalMode   = regexp.MustCompile(`^\s*(0[oO])?[0-7]+\s*$`)
)

func faultOfPermissions(value *yaml.Node) string {
	if typeOf(value) == yamlNumber && decimalMode.MatchString(value.Value) {
		return "is read as a decimal number: put it in quotes, with a leading zero"
	}
	if typeOf(value) == yamlText && !octalMode.MatchString(value.Value) {
		return "is not an octal number, so the file would get the default mode"
	}
	return ""
}
