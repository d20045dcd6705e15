package credentials

import (
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/internal/fspath"
	"gateloop/internal/secret"
	"gateloop/internal/text"
)

// variableUses gives a variable's use by the start of its name. The first match counts.
var variableUses = []struct {
	use      Use
	prefixes string
}{
	{Model, `ANTHROPIC_ CLAUDE_ OPENAI_ CODEX_ GEMINI_ GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_ CURSOR_ OPENCODE_ MIMO XIAOMI_ AZURE_OPENAI_ AZURE_API_KEY
		AWS_BEARER_TOKEN_BEDROCK OPENROUTER_ AI_GATEWAY_ LITELLM_ LLM_ OLLAMA_ GROQ_ MISTRAL_ DEEPSEEK_ XAI_ TOGETHER FIREWORKS_ CEREBRAS_ COHERE_
		PERPLEXITY MOONSHOT_ KIMI_ DASHSCOPE_ QWEN_ ZHIPU_ ZAI_ MINIMAX_ DEEPINFRA_ NEBIUS_ NVIDIA_API_KEY SAMBANOVA_ AIDER_ AMP_ COPILOT_ FACTORY_API_KEY`},
	{Proxy, "HTTP_PROXY HTTPS_PROXY ALL_PROXY"},
	{Registry, `NPM_ NODE_AUTH_TOKEN YARN_ PNPM_ BUN_ COREPACK_ PIP_ PIPENV_ UV_INDEX UV_EXTRA_INDEX UV_DEFAULT_INDEX POETRY_HTTP_BASIC_ PDM_ CONDA_
		CARGO_REGISTRIES_ GOPROXY GOAUTH BUNDLE_ COMPOSER_ MAVEN_ ORG_GRADLE_PROJECT_ NUGET ARTIFACTORY_ NEXUS_ JFROG_ CODEARTIFACT_`},
	{Git, "SSH_AUTH_SOCK GH_ GITHUB_TOKEN GITLAB_TOKEN GIT_"},
	{AWS, "AWS_"},
	{Google, "GOOGLE_ CLOUDSDK_ GCLOUD_"},
	{Azure, "AZURE_"},
}

func useOf(name string) Use {
	for _, u := range variableUses {
		if text.HasAnyPrefix(strings.ToUpper(name), strings.Fields(u.prefixes)...) {
			return u.use
		}
	}
	return Other
}

// companions are no secrets, but a client that has them fails for want of the rest of its login.
var companions = []string{"AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_DEFAULT_PROFILE"}

// MayWithhold reports whether [Find] can withhold this variable, or the store that it names.
func MayWithhold(name, value string) bool {
	movesStore := slices.ContainsFunc(stores, func(s store) bool { return HasWord(s.paths, "$"+name) })
	leadsToOne := movesStore || name == "SSH_AUTH_SOCK" || secret.NamesCredentialFile(name)
	return leadsToOne || slices.Contains(companions, name) || secret.IsCredential(name, value)
}

func (o Options) findVariables() (found Set) {
	var settings string
	for _, entry := range o.Env.List() {
		name, value, _ := strings.Cut(entry, "=")
		c := Credential{Variable: name, Use: useOf(name), Instead: name}
		switch {
		case value == "" || name == PassVariable:
			continue
		case name == "SSH_AUTH_SOCK" || secret.NamesCredentialFile(name) && o.isKeyFile(value):
			c.Path = value
		case !secret.IsCredential(name, value) && !slices.Contains(companions, name):
			continue
		}
		if o.passes(name) || c.Path == "" && o.letsThrough(name, value) {
			continue
		}
		if settings == "" {
			settings = o.projectSettings()
		}
		if address := withoutURLLogins(value); c.Use == Registry && address != value {
			c.Instead += "=" + address // or else a private package's name would be looked up in the public registry
		} else if strings.Contains(settings, "${"+name+"}") || strings.HasPrefix(name, "GIT_CONFIG_VALUE_") {
			c.Instead += "=" // neither Yarn nor git starts if its settings name a variable that is not set
		}
		found = append(found, c)
	}
	return found
}

// letsThrough reports whether a variable that holds a credential is passed on all the same.
func (o Options) letsThrough(name, value string) bool {
	return o.passes(name) || useOf(name) != Model && o.isLocalLogin(name, value)
}

// projectSettings returns the settings that Yarn reads.
func (o Options) projectSettings() string {
	settings := "\n"
	for _, name := range []string{".npmrc", ".yarnrc.yml"} {
		settings += ReadSettings(filepath.Join(o.Repo, name)) + ReadSettings(filepath.Join(o.home(), name))
	}
	return settings
}

// isKeyFile leaves out the project's own files, such as a key for its tests.
func (o Options) isKeyFile(path string) bool {
	info, err := os.Stat(path)
	_, inRepo := fspath.Inside(fspath.Resolve(path), o.Repo)
	return err == nil && filepath.IsAbs(path) && info.Mode().IsRegular() && !inRepo
}

var (
	urlLogin = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(https?://)[^/\s"']+@`) })
	// hostInValue matches the hosts in "host=NAME", in "user@tcp(NAME)" and in a URL.
	hostInValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:\b(?:host|server|data source)=(?:tcp:)?|@(?:tcp|unix)\(|://(?:[^/\s]*@)?)(\[[^\]]*\]|[^\s:;,&?/)]*)`)
	})
	// addressName matches a variable that says where a service is, and captures what its other variables start with.
	addressName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(PG|.+?_)(?:HOST|HOSTNAME|HOSTADDR|SERVER|ADDR|ADDRESS|URL|URI|ENDPOINT|ENDPOINT_URL)$`)
	})
)

func withoutURLLogins(s string) string { return urlLogin().ReplaceAllString(s, "$1") }

// isLocalLogin reports whether a variable is a login for a service on this machine:
// by the address in it, or else by those in its neighbours, as PGHOST is for PGPASSWORD.
func (o Options) isLocalLogin(name, value string) bool {
	if hostInValue().MatchString(value) {
		return isLocalAddress(value)
	}
	// These services' clients connect to this machine unless they are told otherwise.
	services := []string{"PG", "POSTGRES_", "MYSQL_", "MARIADB_", "REDIS_", "REDISCLI_"}
	for _, entry := range o.Env.List() {
		other, address, _ := strings.Cut(entry, "=")
		if other == "DATABASE_URL" && strings.HasPrefix(name, "DB_") && o.Env.Get("DB_HOST") == "" {
			other = "DB_URL"
		}
		if m := addressName().FindStringSubmatch(other); m != nil && address != "" && strings.HasPrefix(name, m[1]) {
			if !isLocalAddress(address) {
				return false
			}
			services = append(services, m[1])
		}
	}
	return slices.ContainsFunc(services, func(prefix string) bool { return isLoginOf(prefix, name) })
}

// loginWords say which of a service's logins a variable holds. Any other word may name another service, as in APP_STRIPE_KEY.
var loginWords = strings.Fields(`PASSWORD PASSWD PASS PWD PW TOKEN SECRET KEY APIKEY AUTH CREDENTIALS ID BASE
	ACCESS API CLIENT SESSION JWT PRIVATE ROOT ADMIN MASTER USER SUPERUSER APP SERVICE ROLE ANON TEST DEV LOCAL DB`)

// isLoginOf reports whether a variable is a login of the service whose variables start with prefix.
func isLoginOf(prefix, name string) bool {
	rest, starts := strings.CutPrefix(name, prefix)
	return starts && !slices.ContainsFunc(strings.Split(rest, "_"), func(word string) bool { return !slices.Contains(loginWords, word) })
}

// isLocalAddress takes a host with or without a port, a socket's path, a URL or a connection string.
func isLocalAddress(address string) bool {
	if ip, err := netip.ParseAddr(address); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	if !hostInValue().MatchString(address) {
		address = "host=" + address
	}
	return !slices.ContainsFunc(hostInValue().FindAllStringSubmatch(address, -1), func(m []string) bool {
		host := strings.ToLower(strings.Trim(m[1], "[]"))
		if ip, err := netip.ParseAddr(host); err == nil {
			return !ip.IsLoopback() && !ip.IsUnspecified()
		}
		isSocket := host == "" || strings.HasPrefix(host, "%2f")
		isNamedLocal := slices.Contains([]string{"localhost", "host.docker.internal", "(local", "(localdb"}, host) || strings.HasSuffix(host, ".localhost")
		return !isSocket && !isNamedLocal
	})
}
