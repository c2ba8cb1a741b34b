// Spark Connect's server. Spark's own main class gives each session a class loader of its own, so
// that every update compiles all of Delta's generated code again. Janino, which Spark ships, runs
// this file.
public class Engine {
    public static void main(String[] arguments) throws Exception {
        org.apache.spark.sql.SparkSession spark =
            org.apache.spark.sql.SparkSession.builder().getOrCreate();
        org.apache.spark.sql.connect.service.SparkConnectService.start(spark.sparkContext());
        Thread.currentThread().join();
    }
}
