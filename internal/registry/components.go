package registry

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/internal/registry/api"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/claims"
	"github.com/evalloop/evalloop/internal/registry/definitions"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/items"
	"github.com/evalloop/evalloop/internal/registry/labels"
	"github.com/evalloop/evalloop/internal/registry/runs"
	"github.com/evalloop/evalloop/internal/registry/schedules"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/views"
	"github.com/evalloop/evalloop/internal/registry/webhooks"
)

// components is the registry's object graph.
type components struct {
	log      *slog.Logger
	errorLog *throttledLog
	now      func() time.Time
	metrics  *metrics

	db      *store.Store
	cache   *documents.Cache
	updates *documents.UpdatePublisher
	// services holds the components that HTTP handlers call. The fields below are called only by background jobs.
	services     api.Services
	environment  *runs.Environment
	worker       *runs.Worker
	claimChecker *claims.Checker
	outbox       *webhooks.Outbox

	// Each trigger runs a job as soon as this replica has created work for it.
	runsTrigger, claimsTrigger, webhooksTrigger periodic.Trigger
}

// openComponents connects to the database and to NATS, and constructs every component. ctx ends at shutdown.
func openComponents(
	ctx context.Context, cfg config.Config, log *slog.Logger, now func() time.Time,
) (*components, error) {
	c := &components{
		log:             log,
		errorLog:        newThrottledLog(log),
		now:             now,
		metrics:         newMetrics(),
		cache:           documents.NewCache(),
		runsTrigger:     periodic.NewTrigger(),
		claimsTrigger:   periodic.NewTrigger(),
		webhooksTrigger: periodic.NewTrigger(),
	}
	var err error
	c.db, err = store.Open(ctx, store.Options{
		URL:      cfg.Registry.Database,
		Dir:      cfg.DataDir,
		OnChange: c.cache.Invalidate,
	})
	if err != nil {
		return nil, err
	}
	connection, err := cfg.ConnectNATS("registry", log)
	if err != nil {
		return nil, errors.Join(err, c.db.Close())
	}
	c.updates = documents.StartUpdatePublisher(connection, c.metrics.droppedUpdates.Inc)

	// Each step uses the components of the steps before it.
	policy := auth.TenantPolicy{HasTokens: cfg.TokenFile != ""}
	c.buildDocumentServices(ctx)
	c.buildLabelServices()
	planner := c.buildRunServices(cfg, policy)
	c.buildWorker(ctx, cfg.Registry.Runs, planner)
	c.buildScheduleServices(planner)
	c.buildClaimServices(cfg.Registry.Webhooks, policy)
	return c, nil
}

func (c *components) buildDocumentServices(ctx context.Context) {
	s := &c.services
	s.ParseLimiter = documents.NewParseLimiter()
	s.Documents = documents.NewReader(c.db, c.cache, s.ParseLimiter)
	s.DocumentWriter = documents.NewWriter(c.db, s.Documents, c.now, c.handleDocumentStored)
	s.Feed = &documents.Feed{Reader: s.Documents, WaitingPolls: c.metrics.waitingPolls, Shutdown: ctx.Done()}
	s.Ranker = &documents.Ranker{Reader: s.Documents, Now: c.now}
	s.Views = views.NewService(c.db, s.Documents, c.now)
	s.Definitions = &definitions.Service{DB: c.db, Now: c.now}
	s.Backups = c.db
}

func (c *components) buildLabelServices() {
	s := &c.services
	s.Gate = &labels.Gate{DB: c.db, Documents: s.Documents, Now: c.now}
	s.Labels = &labels.Reader{DB: c.db}
	s.Promoter = &labels.Promoter{
		DB:        c.db,
		Documents: s.Documents,
		Gate:      s.Gate,
		Now:       c.now,
		OnMoved:   c.handleLabelMoved,
	}
	s.Releases = labels.NewReleases(c.db, s.Gate, c.now)
}

func (c *components) buildRunServices(cfg config.Config, policy auth.TenantPolicy) *runs.Planner {
	s := &c.services
	c.environment = &runs.Environment{
		Config:       cfg.Registry.Runs,
		RouterToken:  cfg.Registry.Token,
		Certificates: cfg.Certificates,
		Policy:       policy,
		Definitions:  s.Definitions,
		Now:          c.now,
	}
	c.environment.SetRouterURL(cfg.Router.BaseURL())

	planner := &runs.Planner{DB: c.db, Documents: s.Documents, Environment: c.environment, Now: c.now}
	s.Runs = runs.NewReader(c.db, s.Documents, s.Definitions, s.ParseLimiter)
	s.RunQueue = &runs.Queue{
		DB:        c.db,
		Reader:    s.Runs,
		Planner:   planner,
		Limiter:   s.ParseLimiter,
		Now:       c.now,
		OnChanged: c.runsTrigger.Fire,
	}
	s.Retention = &runs.Retention{
		DB:         c.db,
		Reader:     s.Runs,
		DraftTTL:   cfg.Registry.KeepDraftTrials,
		VersionTTL: cfg.Registry.KeepVersionTrials,
		Now:        c.now,
	}
	return planner
}

func (c *components) buildWorker(ctx context.Context, cfg config.Runs, planner *runs.Planner) {
	s := &c.services
	publisher := &runs.Publisher{
		DB:        c.db,
		Documents: s.Documents,
		Writer:    s.DocumentWriter,
		Promoter:  s.Promoter,
		Now:       c.now,
	}
	c.worker = runs.NewWorker(runs.WorkerOptions{
		DB:            c.db,
		Executor:      &runs.Executor{DB: c.db, Planner: planner, Publisher: publisher, Now: c.now},
		MaxRuns:       cfg.MaxRuns,
		LeaseDuration: cfg.RunLease,
		Now:           c.now,
		OnFinished:    func(status string) { c.metrics.finishedRuns.WithLabelValues(status).Inc() },
		OnSlotFree:    c.runsTrigger.Fire,
		OnReleaseError: func(err error) {
			c.errorLog.logJobError(ctx, "failed to store the final status of a run", err)
		},
	})
}

func (c *components) buildScheduleServices(planner *runs.Planner) {
	s := &c.services
	repository := items.NewRepository(c.db, schedules.Collection)
	s.Schedules = &schedules.Service{Repository: repository, DB: c.db, Planner: planner, Now: c.now}
	s.Scheduler = &schedules.Scheduler{
		DB:        c.db,
		Schedules: repository,
		Planner:   planner,
		Subjects:  schedules.NewSubjectSelector(c.db, s.Documents, c.environment, c.log, c.now),
		Now:       c.now,
		OnFired:   c.handleScheduleFired,
	}
}

func (c *components) buildClaimServices(endpoints map[string]config.Endpoint, policy auth.TenantPolicy) {
	s := &c.services
	subsets := claims.NewSubsetLoader(s.Documents)
	c.outbox = &webhooks.Outbox{
		DB:        c.db,
		Endpoints: endpoints,
		Policy:    policy,
		Now:       c.now,
		OnAttempt: claims.RecordDelivery,
	}
	s.Claims = &claims.Service{
		Repository: items.NewRepository(c.db, claims.Collection),
		Documents:  s.Documents,
		Subsets:    subsets,
		Outbox:     c.outbox,
		Now:        c.now,
		OnChanged:  c.claimsTrigger.Fire,
	}
	c.claimChecker = &claims.Checker{
		DB:        c.db,
		Documents: s.Documents,
		Subsets:   subsets,
		Outbox:    c.outbox,
		Now:       c.now,
		OnChecked: c.webhooksTrigger.Fire,
	}
}

func (c *components) handleDocumentStored(record *store.Record) {
	c.metrics.storedDocuments.WithLabelValues(string(record.Kind)).Inc()
	if record.Version > 0 {
		c.updates.EnqueueUpdate(client.Update{Tenant: record.Tenant, DocumentInfo: documents.NewInfo(record)})
		c.claimsTrigger.Fire()
	}
}

func (c *components) handleLabelMoved(move store.Move) {
	c.metrics.labelMoves.WithLabelValues(move.Kind).Inc()
	c.updates.EnqueueUpdate(client.Update{
		Tenant:       move.To.Tenant,
		Label:        move.Label,
		DocumentInfo: documents.NewInfo(&move.To),
	})
}

func (c *components) handleScheduleFired(outcome string, missedCount int) {
	c.metrics.firings.WithLabelValues(outcome).Inc()
	c.metrics.missedFirings.Add(float64(missedCount))
	c.runsTrigger.Fire()
}
