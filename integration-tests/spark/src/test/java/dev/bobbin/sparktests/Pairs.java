package dev.bobbin.sparktests;

import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import scala.Tuple2;

/** Seeded records, of which every map has some for every reducer. */
final class Pairs {
  static final int MAPS = 12;
  static final int REDUCERS = 5;
  static final int KEYS = 600;
  static final List<String> ALL =
      sorted(IntStream.range(0, MAPS).boxed().flatMap(map -> ofMap(map).stream()).toList());

  private Pairs() {}

  static List<Tuple2<Integer, String>> ofMap(int map) {
    Random random = new Random(map);
    return IntStream.range(0, KEYS)
        .mapToObj(key -> new Tuple2<>(key * 7 % KEYS, Long.toString(random.nextLong())))
        .toList();
  }

  static JavaPairRDD<Integer, String> of(LocalSpark spark) {
    return spark
        .context
        .parallelize(IntStream.range(0, MAPS).boxed().toList(), MAPS)
        .flatMapToPair(map -> ofMap(map).iterator());
  }

  /** Returns a plain shuffle whose maps have run. */
  static JavaPairRDD<Integer, String> shuffled(LocalSpark spark) {
    JavaPairRDD<Integer, String> shuffled = of(spark).partitionBy(new HashPartitioner(REDUCERS));
    shuffled.count();
    return shuffled;
  }

  static List<String> sorted(List<?> records) {
    return records.stream().map(Object::toString).sorted().toList();
  }
}
