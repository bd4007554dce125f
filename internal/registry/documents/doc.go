// Package documents stores, caches and serves versions of scorecards and candidates.
//
// Writer canonicalizes and stores documents. Reader reads them through a Cache, which the store invalidates after
// each write. Feed implements long polling on refs, and Ranker answers queries over the current scorecards.
package documents
