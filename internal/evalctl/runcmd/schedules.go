package runcmd

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
)

func newSchedulesCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:     "schedules",
		Aliases: []string{"schedule"},
		Short:   "List the registry's schedules, or store, trigger or delete a schedule",
		Example: `  evalctl schedules put nightly nightly.yaml
  evalctl schedules fire nightly
  evalctl schedules`,
		Args: cmdutil.RequireArgs(0),
	}
	format := cmdutil.AddTableFormatFlag(command)

	command.RunE = func(command *cobra.Command, _ []string) error {
		listPage := func(ctx context.Context, registry *client.Registry, cursor string) (client.List[client.Schedule], error) {
			return registry.ListSchedules(ctx, cursor)
		}
		schedules, err := app.FetchPages(command.Context(), cmdutil.NoLimit, listPage)
		if err != nil {
			return err
		}
		return buildScheduleTable(schedules).Write(app.Stdout(), *format, schedules)
	}
	command.AddCommand(newPutScheduleCommand(app), newFireScheduleCommand(app), newDeleteScheduleCommand(app))
	return command
}

func formatNextFiring(schedule client.Schedule) string {
	if schedule.Paused {
		return "paused"
	}
	return schedule.NextAt.Format(time.RFC3339)
}

func buildScheduleTable(schedules []client.Schedule) *cmdutil.Table {
	table := &cmdutil.Table{Columns: []string{"id", "cron", "source", "next", "fired", "missed", "last"}}
	for _, schedule := range schedules {
		lastFiring := ""
		if last := schedule.Last; last != nil {
			lastFiring = strings.TrimSpace(last.Outcome + " " + last.ScorecardID + last.Error)
		}
		cron := strings.TrimSpace(schedule.Cron + " " + schedule.TimeZone)
		table.AddRow(schedule.ID, cron, schedule.Source, formatNextFiring(schedule), schedule.Fired, schedule.Missed, lastFiring)
	}
	return table
}

func newPutScheduleCommand(app *cmdutil.App) *cobra.Command {
	return &cobra.Command{
		Use:     "put ID FILE",
		Short:   "Store a schedule from a YAML or JSON file, and print its next firing time",
		Example: "  evalctl schedules put hourly measure.yaml",
		Args:    cmdutil.RequireArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			spec, err := input.ReadSpec[client.ScheduleSpec](args[1])
			if err != nil {
				return err
			}
			stored, err := app.CallRegistry(command.Context(), func(ctx context.Context, registry *client.Registry) (client.Schedule, error) {
				return registry.PutSchedule(ctx, args[0], spec)
			})
			if err != nil {
				return err
			}
			return cmdutil.WriteLines(app.Stdout(), formatNextFiring(stored))
		},
	}
}

func newFireScheduleCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:     "fire ID",
		Short:   "Trigger a schedule now, and watch its run",
		Example: "  evalctl schedules fire hourly",
		Args:    cmdutil.RequireArgs(1),
	}
	setRunStarter(app, command, func(ctx context.Context, args []string) (string, error) {
		firing, err := app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.Firing, error) {
			return registry.FireSchedule(ctx, args[0])
		})
		if firing.Outcome == client.FiringIdle {
			app.Logf("No run was started: no candidate has a missing or stale score.")
		}
		return firing.ScorecardID, err
	})
	return command
}

func newDeleteScheduleCommand(app *cmdutil.App) *cobra.Command {
	return &cobra.Command{
		Use:     "delete ID",
		Short:   "Delete a schedule, and keep its runs",
		Example: "  evalctl schedules delete hourly",
		Args:    cmdutil.RequireArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			_, err := app.CallRegistry(command.Context(), func(ctx context.Context, registry *client.Registry) (any, error) {
				return nil, registry.DeleteSchedule(ctx, args[0])
			})
			return err
		},
	}
}
