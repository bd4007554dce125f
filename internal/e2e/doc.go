// Package e2e holds the end-to-end tests, which use the services and programs through their public interfaces, and the
// tests of the documentation. With -short, it skips every test that starts a service.
package e2e
