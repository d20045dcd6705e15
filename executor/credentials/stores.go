package credentials

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/internal/fspath"
)

// store lists places where credentials are kept, as [Options.expand] reads them.
type store struct {
	use   Use
	paths string
}

var stores = []store{
	{Git, `~/.ssh ~/.git-credentials CONFIG/git/credentials ~/.git-credential-cache CACHE/git/credential/socket
		CONFIG/gh/hosts.yml $GH_CONFIG_DIR/hosts.yml CONFIG/glab-cli $GLAB_CONFIG_DIR CONFIG/hub CONFIG/tea ~/.gcm ~/.subversion/auth`},
	{Registry, `~/.netrc $NETRC ~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials $CARGO_HOME/credentials.toml DATA/uv/credentials`},
	{Keyring, `DATA/keyrings DATA/kwalletd DATA/python_keyring ~/Library/Keychains $XDG_RUNTIME_DIR/bus $XDG_RUNTIME_DIR/keyring/*`},
	{AWS, `~/.aws/credentials ~/.aws/sso ~/.aws/cli ~/.aws/login $AWS_SHARED_CREDENTIALS_FILE`},
	{Google, `CONFIG/gcloud $CLOUDSDK_CONFIG ~/.boto ~/.gsutil`},
	{Azure, `~/.azure $AZURE_CONFIG_DIR`},
	// Keys and password managers
	{Other, `~/.gnupg $GNUPGHOME ~/.gnupg/S.* $GNUPGHOME/S.* $XDG_RUNTIME_DIR/gnupg/S.* ~/.password-store $PASSWORD_STORE_DIR
		CONFIG/sops/age CONFIG/op ~/.op CONFIG/1Password ~/.1password/agent.sock CONFIG/Bitwarden* ~/.vault-token ~/.authinfo*`},
	// Clusters and other clouds
	{Other, `~/.kube $KUBECONFIG CONFIG/helm/registry CONFIG/argocd ~/.oci CONFIG/doctl CONFIG/hcloud ~/.fly/config.yml ~/.s3cfg CONFIG/rclone
		~/.terraform.d/credentials.tfrc.json ~/.pulumi/credentials.json ~/.databrickscfg CONFIG/.wrangler/config ~/.wrangler/config
		CONFIG/netlify DATA/com.vercel.cli CONFIG/configstore/firebase-tools.json CONFIG/stripe CONFIG/github-copilot
		~/.minikube/*.key ~/.minikube/certs ~/.minikube/profiles ~/.minikube/machines ~/.docker/*key.pem ~/.docker/contexts/tls ~/.docker/machine
		~/.talos $TALOSCONFIG CONFIG/openstack CONFIG/scw ~/.aliyun ~/.mc ~/.mcli ~/.bluemix/config.json CONFIG/linode-cli ~/.civo.json CONFIG/exoscale
		~/.cloudflared ~/.railway/config.json ~/.supabase/access-token ~/.doppler CONFIG/ngrok ~/.snowflake ~/.snowsql/config ~/.sentryclirc
		CONFIG/configstore/snyk.json ~/.circleci/cli.yml ~/.jfrog/jfrog-cli.conf* ~/.mylogin.cnf`},
	// Registries that one publishes to
	{Other, `~/.pypirc ~/.gem/credentials DATA/gem/credentials CONFIG/containers/auth.json $XDG_RUNTIME_DIR/containers/auth.json
		CACHE/huggingface/token CACHE/huggingface/stored_tokens $HF_HOME/token ~/.kaggle CONFIG/dart/pub-credentials.json`},
	// Browsers, mail and editors
	{Other, `~/.mozilla CONFIG/mozilla ~/.librewolf ~/.thunderbird CONFIG/google-chrome* CONFIG/chromium CONFIG/BraveSoftware CONFIG/microsoft-edge*
		CONFIG/vivaldi CONFIG/opera CONFIG/Google/Chrome CONFIG/Firefox CONFIG/Microsoft?Edge ~/Library/Safari ~/Library/Cookies
		~/snap/firefox/common/.mozilla ~/snap/chromium/common/chromium ~/.var/app/org.mozilla.* ~/.var/app/com.google.Chrome
		~/.var/app/org.chromium.Chromium ~/.var/app/com.brave.Browser ~/.pki/nssdb/key*.db CONFIG/*/User/globalStorage/state.vscdb*`},
	// What was typed
	{Other, `~/.*_history ~/.zhistory $HISTFILE DATA/fish/fish_history DATA/atuin/*.db* DATA/atuin/key`},
}

func (o Options) findStores() (found Set) {
	for _, s := range stores {
		for _, path := range o.expand(s.paths) {
			found = append(found, Credential{Path: path, Use: s.use})
		}
	}
	for _, c := range o.Known {
		for _, c.Path = range o.matching(filepath.Dir(c.Path), filepath.Base(c.Path)) {
			found = append(found, c)
		}
	}
	for _, store := range slices.Clone(found) {
		found = append(found, o.partsElsewhere(store)...)
	}
	return append(found, o.keysNamedIn(o.GitSettings, o.home(), Credential{Use: Git})...)
}

// expand returns the existing paths that a list of patterns stands for. Each starts with ~, with CONFIG, DATA or CACHE
// for the user's folders of that kind, or with a $VARIABLE that holds paths, and may go on as a glob.
func (o Options) expand(patterns string) (paths []string) {
	for pattern := range strings.FieldsSeq(patterns) {
		start, rest, _ := strings.Cut(pattern, "/")
		var dirs []string
		switch start {
		case "~":
			dirs = []string{o.home()}
		case "CONFIG":
			dirs = []string{o.Env.Get("XDG_CONFIG_HOME"), o.home() + "/.config", o.home() + "/Library/Application Support", o.home() + "/Library/Preferences"}
		case "DATA":
			dirs = []string{o.Env.Get("XDG_DATA_HOME"), o.home() + "/.local/share", o.home() + "/Library/Application Support"}
		case "CACHE":
			dirs = []string{o.Env.Get("XDG_CACHE_HOME"), o.home() + "/.cache"}
		default:
			dirs = filepath.SplitList(o.Env.Get(start[1:]))
		}
		for _, dir := range dirs {
			for _, path := range o.matching(dir, rest) {
				if !slices.Contains(paths, path) {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}

// matching returns what glob matches in dir, or dir itself if glob is empty, as far as that can be hidden.
func (o Options) matching(dir, glob string) (paths []string) {
	if !filepath.IsAbs(dir) {
		return nil
	}
	names := []string{glob}
	if strings.ContainsAny(glob, "*?") {
		names, _ = fs.Glob(os.DirFS(dir), glob)
	}
	for _, name := range names {
		if path := filepath.Join(dir, name); o.canHide(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// canHide rules out what a variable or a link may lead to that is no store: a device, the home folder, Nix's public files.
func (o Options) canHide(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&fs.ModeDevice != 0 {
		return false
	}
	return !isIn(o.home(), path) && !strings.HasPrefix(fspath.Resolve(path), "/nix/store/")
}
