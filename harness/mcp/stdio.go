package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Stdio returns the transport on standard input and output. Unlike the SDK's own, it outlives a line that is no message.
func Stdio() sdk.Transport {
	return &sdk.IOTransport{Reader: messages(os.Stdin, os.Stdout), Writer: keptOpen{os.Stdout}}
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

// messages passes on the lines of in that are JSON-RPC, and answers each other one with an error, in a single write to out.
func messages(in io.Reader, out io.Writer) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		lines := bufio.NewScanner(in)
		lines.Buffer(nil, sdk.DefaultMaxLineLength)
		var err error
		for err == nil && lines.Scan() {
			line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
			if len(line) == 0 {
				continue
			}
			if code, problem := refusal(line); code != 0 {
				_, err = fmt.Fprintf(out, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`+"\n", code, problem)
			} else {
				_, err = fmt.Fprintf(w, "%s\n", line)
			}
		}
		if lines.Err() != nil {
			err = fmt.Errorf("read a message of at most %d MiB: %w", sdk.DefaultMaxLineLength>>20, lines.Err())
		}
		w.CloseWithError(err)
	}()
	return r
}

// refusal returns JSON-RPC's error for a line, or 0. Whether a batch is allowed depends on the session, so that is the SDK's to say.
func refusal(line []byte) (code int, problem string) {
	if !json.Valid(line) {
		return jsonrpc.CodeParseError, "the line is not JSON; send each message on one line"
	}
	if _, err := jsonrpc.DecodeMessage(line); err != nil && line[0] != '[' {
		return jsonrpc.CodeInvalidRequest, "the line is not a JSON-RPC 2.0 message"
	}
	return 0, ""
}

// dropNulls takes an argument that is null as left out, which is what many models mean by it.
func dropNulls(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		var args map[string]json.RawMessage
		if call, ok := req.(*sdk.CallToolRequest); ok && call.Params != nil && json.Unmarshal(call.Params.Arguments, &args) == nil && args != nil {
			maps.DeleteFunc(args, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
			call.Params.Arguments, _ = json.Marshal(args) // they were JSON a moment ago
		}
		return next(ctx, method, req)
	}
}
