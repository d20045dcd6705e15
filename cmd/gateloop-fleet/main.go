// Gateloop-fleet runs a batch of Gateloop's tasks on many machines, through Temporal.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/urfave/cli/v2"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"gateloop/cmd/internal/front"
)

func main() {
	front.Main(&cli.App{
		Name:  "gateloop-fleet",
		Usage: "run Gateloop's tasks on many machines, through Temporal",
		Description: "Temporal is reached as its own CLI reaches it: by TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS_*, " +
			"or by a profile in temporal.toml. Exit codes are those of gateloop.",
		Commands: []*cli.Command{workerCommand(), submitCommand()},
	}, os.Args)
}

func queueFlag() cli.Flag {
	return &cli.StringFlag{Name: "task-queue", Value: "gateloop", Usage: "the `NAME` of the queue; all its workers should serve the same lists"}
}

// dial connects with Temporal's standard settings. The SDK's messages from level up go to standard error.
func dial(ctx context.Context, level slog.Level) (client.Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("read Temporal's settings: %w", err)
	}
	options.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("%w; set TEMPORAL_ADDRESS, or try the fleet out with `temporal server start-dev`", err)
	}
	return c, nil
}
