//! A dendrogram, with its nodes numbered from the root.

use std::ops::Range;

use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Child {
    Row(usize),
    Node(usize),
}

impl Child {
    pub fn node(self) -> Option<usize> {
        match self {
            Self::Row(_) => None,
            Self::Node(node) => Some(node),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub children: [Child; 2],
    pub parent: Option<usize>,
    pub height: f64,
    /// The number of rows under each child.
    pub sizes: [usize; 2],
    /// The position of the node's first row in [`Tree::order`].
    pub start: usize,
}

impl Node {
    pub fn size(&self) -> usize {
        self.sizes[0] + self.sizes[1]
    }

    /// The positions of the node's rows in [`Tree::order`].
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.size()
    }
}

#[derive(Clone, Debug)]
pub struct Tree {
    merges: Vec<[i32; 2]>,
    nodes: Vec<Node>,
    order: Vec<usize>,
}

impl Tree {
    /// Reads the `merge` and `height` of an R `hclust`: `-i` is row `i` and `j` is the cluster
    /// made at step `j`, both counted from one.
    pub fn new(merges: Vec<[i32; 2]>, heights: Vec<f64>) -> Result<Self, Error> {
        let count = merges.len();
        if count == 0 || heights.len() != count || !heights.iter().all(|height| height.is_finite()) {
            return Err(Error::MalformedTree);
        }
        let mut nodes: Vec<Node> = Vec::with_capacity(count);
        let mut row_used = vec![false; count + 1];
        for (step, (merge, height)) in merges.iter().zip(heights).enumerate() {
            let mut node = Node { children: [Child::Row(0); 2], parent: None, height, sizes: [1; 2], start: 0 };
            for (side, &label) in merge.iter().enumerate() {
                let index = (label.unsigned_abs() as usize).wrapping_sub(1);
                let reused = if label < 0 {
                    node.children[side] = Child::Row(index);
                    std::mem::replace(row_used.get_mut(index).ok_or(Error::MalformedTree)?, true)
                } else {
                    let child = nodes.get_mut(index).ok_or(Error::MalformedTree)?;
                    node.children[side] = Child::Node(count - 1 - index);
                    node.sizes[side] = child.size();
                    child.parent.replace(count - 1 - step).is_some()
                };
                if reused {
                    return Err(Error::MalformedTree);
                }
            }
            nodes.push(node);
        }
        nodes.reverse();

        let mut order = vec![0; count + 1];
        for k in 0..count {
            let Node { children, start, sizes, .. } = nodes[k];
            for (child, start) in children.into_iter().zip([start, start + sizes[0]]) {
                match child {
                    Child::Row(row) => order[start] = row,
                    Child::Node(node) => nodes[node].start = start,
                }
            }
        }
        Ok(Self { merges, nodes, order })
    }

    /// The merges in the order they were made, coded as for [`Tree::new`].
    pub fn merges(&self) -> &[[i32; 2]] {
        &self.merges
    }

    /// The root first; a parent precedes its children.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The rows from left to right.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The rows under each child of a node, from left to right.
    pub fn sides(&self, node: usize) -> [&[usize]; 2] {
        let node = &self.nodes[node];
        self.order[node.span()].split_at(node.sizes[0]).into()
    }

    /// Where to draw each node, given where each row is drawn: midway between its children.
    pub fn midpoints(&self, of_rows: &[f64]) -> Vec<f64> {
        let mut of_nodes = vec![0.0; self.nodes.len()];
        for (k, node) in self.nodes.iter().enumerate().rev() {
            let [left, right] = node.children.map(|child| match child {
                Child::Row(row) => of_rows[row],
                Child::Node(node) => of_nodes[node],
            });
            of_nodes[k] = (left + right) / 2.0;
        }
        of_nodes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_nodes_from_the_root() {
        let tree = Tree::new(vec![[-2, -4], [-1, 1], [-3, 2]], vec![1.0, 2.0, 3.0]).unwrap();
        assert_eq!(tree.order(), [2, 0, 1, 3]);
        assert_eq!(tree.sides(1), [&[0][..], &[1, 3]]);
        assert_eq!(tree.nodes()[2].parent, Some(1));
        assert_eq!(tree.midpoints(&[2.0, 3.0, 1.0, 4.0]), [1.875, 2.75, 3.5]);
    }

    #[test]
    fn refuses_merges_that_are_not_a_tree() {
        for last in [[-1, 1], [1, 1], [-3, 2], [-4, 1], [0, 1], [i32::MIN, 1]] {
            assert_eq!(Tree::new(vec![[-1, -2], last], vec![1.0, 2.0]).err(), Some(Error::MalformedTree));
        }
    }
}
