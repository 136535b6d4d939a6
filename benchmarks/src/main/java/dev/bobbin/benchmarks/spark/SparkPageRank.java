package dev.bobbin.benchmarks.spark;

import dev.bobbin.benchmarks.work.GraphInput;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.storage.StorageLevel;
import scala.Tuple2;

/**
 * PageRank on Spark's RDD API, with the links cached and partitioned once, so that a round is one
 * shuffle. Arguments: the input, the output, the number of partitions, {@code --iterations} and
 * their number.
 */
public final class SparkPageRank {
  /** As a target, marks its source as existing. As a key, sums the ranks of dangling vertices. */
  private static final String NO_VERTEX = "";

  private SparkPageRank() {}

  public static void main(String[] args) {
    try (JavaSparkContext spark = new JavaSparkContext(SparkSettings.withKryo("pagerank"))) {
      Partitioner partitioner = new HashPartitioner(Integer.parseInt(args[2]));
      JavaPairRDD<String, String[]> links =
          spark
              .textFile(args[0], partitioner.numPartitions())
              .flatMapToPair(
                  line -> {
                    int tab = line.indexOf('\t');
                    String target = line.substring(tab + 1);
                    return List.of(
                            new Tuple2<>(line.substring(0, tab), target),
                            new Tuple2<>(target, NO_VERTEX))
                        .iterator();
                  })
              .groupByKey(partitioner)
              .mapValues(
                  targets -> {
                    Set<String> distinct = new HashSet<>();
                    targets.forEach(distinct::add);
                    distinct.remove(NO_VERTEX);
                    return distinct.toArray(String[]::new);
                  })
              .persist(StorageLevel.MEMORY_AND_DISK());
      long vertices = links.count();
      JavaPairRDD<String, Tuple2<String[], Double>> ranks =
          links.mapValues(targets -> new Tuple2<>(targets, 1.0 / vertices));
      for (int round = 0; round < Integer.parseInt(args[4]); round++) {
        JavaPairRDD<String, Double> sums =
            ranks
                .values()
                .flatMapToPair(SparkPageRank::spread)
                .reduceByKey(partitioner, Double::sum);
        double dangling = sums.lookup(NO_VERTEX).stream().mapToDouble(Double::doubleValue).sum();
        double base = (1 - GraphInput.DAMPING + GraphInput.DAMPING * dangling) / vertices;
        ranks =
            links
                .leftOuterJoin(sums, partitioner)
                .mapValues(
                    joined ->
                        new Tuple2<>(
                            joined._1(), base + GraphInput.DAMPING * joined._2().orElse(0.0)));
      }
      ranks.map(ranked -> ranked._1() + "\t" + ranked._2()._2()).saveAsTextFile(args[1]);
    }
  }

  private static Iterator<Tuple2<String, Double>> spread(Tuple2<String[], Double> ranked) {
    String[] targets = ranked._1().length == 0 ? new String[] {NO_VERTEX} : ranked._1();
    Double share = ranked._2() / targets.length;
    List<Tuple2<String, Double>> shares = new ArrayList<>(targets.length);
    for (String target : targets) {
      shares.add(new Tuple2<>(target, share));
    }
    return shares.iterator();
  }
}
