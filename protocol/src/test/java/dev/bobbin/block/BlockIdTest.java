package dev.bobbin.block;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BlockIdTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "rdd_0_2147483647",
        "broadcast_7",
        "broadcast_7_piece12",
        "shuffle_1_2_3.data",
        "shuffle_1_2_3.index",
        "temp_shuffle_123e4567-e89b-12d3-a456-426614174000",
        "temp_local_123e4567-e89b-12d3-a456-426614174000"
      })
  void aNameParsesToTheIdThatHasIt(String name) {
    assertThat(BlockId.parse(name).name()).isEqualTo(name);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "..",
        "rdd_1",
        "rdd_1_2/../x",
        "../rdd_1_2",
        "rdd_01_2",
        "rdd_+1_2",
        "rdd_-1_2",
        "rdd_1_2147483648",
        "broadcast_1_2",
        "shuffle_1_2_3.other",
        "temp_shuffle_1-1-1-1-1",
        "rdd_1_2\n"
      })
  void anyOtherSpellingIsRefused(String name) {
    assertThatThrownBy(() -> BlockId.parse(name))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageStartingWith("Not a block name");
  }

  @Test
  void anIdHoldsNoNegativeNumber() {
    assertThatThrownBy(() -> new BlockId.ShuffleData(1, 2, -3)).hasMessageContaining("-3");
  }
}
