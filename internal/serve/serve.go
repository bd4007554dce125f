// Package serve builds the command that runs a service. The command loads the config, starts the service, reloads on
// SIGHUP and shuts down gracefully.
package serve

import (
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/httpserver"
)

// Reloader is implemented by a service that can reload settings other than TLS certificates.
type Reloader interface {
	// Reload is atomic: if it returns an error, the previous config stays in effect.
	Reload(config.Config) error
}

// NewCommand adds the --config flag to command, and sets its RunE to run the service that start returns.
func NewCommand[S io.Closer](command *cobra.Command, start func(config.Config, *slog.Logger, func() time.Time) (S, error)) *cobra.Command {
	configPath := config.AddFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		reloadSignals := make(chan os.Signal, 1)
		signal.Notify(reloadSignals, syscall.SIGHUP)
		defer signal.Stop(reloadSignals)

		cfg, err := config.Load(*configPath)
		if err != nil {
			return cli.NewInputError(err)
		}
		cfg.Process = new(httpserver.ProcessState)
		log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
		service, err := start(cfg, log, time.Now)
		if err != nil {
			return err
		}

		for {
			select {
			case <-reloadSignals:
				reloadConfig(service, cfg, *configPath, log)
			case <-command.Context().Done():
				cfg.Process.Stopping.Store(true)
				log.Info("shutting down after in-flight requests complete; a second signal exits immediately")
				time.Sleep(cfg.Shutdown.DrainDelay)
				return service.Close()
			}
		}
	}
	return command
}

// reloadConfig compares the new config with startupConfig, not with the previous reload, so that a key that requires a
// restart is reported at every reload until the process restarts.
func reloadConfig(service any, startupConfig config.Config, path string, log *slog.Logger) {
	state := startupConfig.Process
	newConfig, err := config.Reload(path)
	if reloader, ok := service.(Reloader); ok && err == nil {
		err = reloader.Reload(newConfig)
	}
	if err != nil {
		log.Error("config reload failed; the previous config stays in effect", "error", err)
		state.ReloadFailed.Store(true)
		return
	}

	startupConfig.Certificates.ReplaceWith(newConfig.Certificates)
	restartKeys := startupConfig.FindRestartKeys(newConfig)
	if len(restartKeys) > 0 {
		log.Warn("changed config keys require a restart of the services that use them", "keys", strings.Join(restartKeys, ", "))
	}
	log.Info("config reloaded")
	state.RestartNeeded.Store(len(restartKeys) > 0)
	state.ReloadFailed.Store(false)
	state.Reloads.Add(1)
}
