package config

const shardingRemoved = "is no longer supported because collector sharding has been removed; follow the upgrade steps in CHANGELOG.md"

// removedKeys maps the path of each key that an earlier release accepted to its error message.
var removedKeys = map[string]string{
	"collector.shards": shardingRemoved,
	"collector.shard":  shardingRemoved,
}
