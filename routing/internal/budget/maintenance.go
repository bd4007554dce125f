package budget

import "time"

const (
	maintenanceInterval = time.Second
	// maxIdleTicks is the number of maintenance runs without use after which an account releases its lease.
	maxIdleTicks      = 30
	closeTimeout      = 5 * time.Second
	closePollInterval = 2 * time.Millisecond
)

// maintainAccounts releases idle or oversized leases, retries failed writes, and evicts idle accounts.
func (l *Limiter) maintainAccounts() {
	today := toEpochDay(l.options.Now())
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, account := range l.accounts {
		account.idleTicks++
		if account.id.day != today || l.isClosed {
			account.idleTicks = maxIdleTicks
		}
		switch {
		case account.isClaimStale():
			l.startSync(account)
		case !account.isSyncing && account.reserved == 0 && (account.idleTicks >= maxIdleTicks || !account.isLoaded):
			l.evictAccount(account)
		}
	}
}

// evictAccount removes account from memory. The caller holds l.mu.
func (l *Limiter) evictAccount(account *account) {
	delete(l.accounts, account.id)
	delete(l.accountsByTopic, account.topic)
}

// Close releases the unused leases, and waits up to closeTimeout for the store to acknowledge that.
// Uncommitted reservations remain claimed in full.
func (l *Limiter) Close() {
	l.mu.Lock()
	l.isClosed = true
	for _, account := range l.accounts {
		account.syncFailedAt = time.Time{} // Skip syncRetryDelay for the final sync.
	}
	l.mu.Unlock()

	l.maintainAccounts()
	deadline := time.Now().Add(closeTimeout)
	for l.hasSyncInProgress() && time.Now().Before(deadline) {
		time.Sleep(closePollInterval)
	}
	l.jobs.Close()
}

func (l *Limiter) hasSyncInProgress() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, account := range l.accounts {
		if account.isSyncing {
			return true
		}
	}
	return false
}
