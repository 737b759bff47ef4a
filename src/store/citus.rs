//! Spreads the tables that grow with history across a Citus cluster.

use sqlx::PgConnection;

/// Each model's rows in all of these live on one worker. The rest stay on the coordinator.
const BY_MODEL: [&str; 3] = ["edgewatch.observation_log", "edgewatch.checkpoints", "edgewatch.decisions"];

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Node {
    pub host: String,
    pub port: i32,
}

pub async fn is_available(conn: &mut PgConnection) -> sqlx::Result<bool> {
    let sql = "SELECT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'citus')";
    sqlx::query_scalar(sql).fetch_one(conn).await
}

/// Does only what has not been done yet, and gives the nodes that hold data.
pub async fn distribute(
    conn: &mut PgConnection,
    coordinator: Option<&Node>,
    workers: &[Node],
) -> sqlx::Result<Vec<Node>> {
    sqlx::raw_sql("CREATE EXTENSION IF NOT EXISTS citus").execute(&mut *conn).await?;
    let coordinator = coordinator.map(|node| ("SELECT citus_set_coordinator_host($1, $2)", node));
    let workers = workers.iter().map(|node| ("SELECT citus_add_node($1, $2)", node));
    for (sql, node) in coordinator.into_iter().chain(workers) {
        sqlx::query(sql).bind(&node.host).bind(node.port).execute(&mut *conn).await?;
    }
    for table in BY_MODEL {
        // The rows that were copied to the workers would otherwise keep their space on the coordinator.
        for sql in [
            "SELECT create_distributed_table($1::regclass, 'model')
             WHERE NOT EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = $1::regclass)",
            "SELECT truncate_local_data_after_distributing_table($1::regclass)",
        ] {
            sqlx::query(sql).bind(table).execute(&mut *conn).await?;
        }
    }
    let sql = "SELECT DISTINCT nodename AS host, nodeport AS port FROM pg_dist_shard_placement
               WHERE shardid IN (SELECT shardid FROM pg_dist_shard WHERE logicalrelid = $1::regclass) ORDER BY 1, 2";
    sqlx::query_as(sql).bind(BY_MODEL[0]).fetch_all(conn).await
}
