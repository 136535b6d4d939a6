package dev.bobbin.spark.internal;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

class ClassPathCheckTest {
  @Test
  void onlySpark3WithThePluginInItsJarsAloneIsWarned() {
    SparkConf conf = new SparkConf(false);
    assertThat(ClassPathCheck.warningFor(conf, "3.5.9")).isEmpty();

    conf.set("spark.yarn.dist.jars", "file:/opt/a.jar,file:/opt/bobbin-spark-plugin.jar");
    assertThat(ClassPathCheck.warningFor(conf, "3.5.9").orElseThrow()).contains("extraClassPath");
    assertThat(ClassPathCheck.warningFor(conf, "4.3.0")).isEmpty();

    conf.set("spark.executor.extraClassPath", "/site/*:bobbin-spark-plugin.jar");
    assertThat(ClassPathCheck.warningFor(conf, "3.5.9")).isEmpty();
  }
}
