package javascript

import (
	"slices"

	"gateloop/evidence/lang"
)

// standard is Node's module.builtinModules.
const standard lang.WordSet = `
_http_agent _http_client _http_common _http_incoming _http_outgoing _http_server _stream_duplex _stream_passthrough
_stream_readable _stream_transform _stream_wrap _stream_writable _tls_common _tls_wrap assert assert/strict async_hooks buffer
child_process cluster console constants crypto dgram diagnostics_channel dns dns/promises domain events fs fs/promises http http2
https inspector inspector/promises module net os path path/posix path/win32 perf_hooks process punycode querystring readline
readline/promises repl stream stream/consumers stream/promises stream/web string_decoder sys timers timers/promises tls
trace_events tty url util util/types v8 vm wasi worker_threads zlib`

func isStandard(name string, prefixed bool) bool {
	return standard.Has(name) || name == "bun" || prefixed && slices.Contains([]string{"test", "test/reporters", "sqlite", "sea", "quic"}, name)
}

// globals are those that a project is likely to shadow.
const globals lang.WordSet = `
AbortController Blob Buffer Error Event File FormData Headers Map Promise Request Response Set TextDecoder TextEncoder
URL URLSearchParams WebSocket __dirname __filename after afterAll afterEach alert assert atob before beforeAll
beforeEach btoa cancelAnimationFrame clearImmediate clearInterval clearTimeout close confirm console crypto decodeURI
decodeURIComponent describe document encodeURI encodeURIComponent escape eval event expect exports fetch global
globalThis history isFinite isNaN it jest localStorage location module name navigator open origin parent parseFloat
parseInt performance print process queueMicrotask requestAnimationFrame require screen self sessionStorage setImmediate
setInterval setTimeout status structuredClone suite test top undefined unescape vi window`
