package dev.bobbin.benchmarks.spark;

import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** The sort, on Spark's RDD API. Arguments: the input, the output and the number of partitions. */
public final class SparkSort {
  private SparkSort() {}

  public static void main(String[] args) {
    try (JavaSparkContext spark = new JavaSparkContext(SparkSettings.withKryo("sort"))) {
      spark
          .textFile(args[0])
          .mapToPair(line -> new Tuple2<>(line, true))
          .sortByKey(true, Integer.parseInt(args[2]))
          .keys()
          .saveAsTextFile(args[1]);
    }
  }
}
