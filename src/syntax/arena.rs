//! A vector whose indices start at any id.

use std::ops::{Index, IndexMut, Range};

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Arena<T> {
    first_id: u32,
    items: Vec<T>,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<T> Arena<T> {
    pub fn new(first_id: u32) -> Self {
        Self { first_id, items: Vec::new() }
    }

    pub fn ids(&self) -> Range<u32> {
        self.first_id..self.first_id + self.items.len() as u32
    }

    pub fn get(&self, id: u32) -> Option<&T> {
        self.items.get(id.wrapping_sub(self.first_id) as usize)
    }

    pub fn get_mut(&mut self, id: u32) -> Option<&mut T> {
        self.items.get_mut(id.wrapping_sub(self.first_id) as usize)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.items.iter()
    }

    /// Appends `item`, and returns its id.
    pub fn push(&mut self, item: T) -> u32 {
        self.items.push(item);
        self.ids().end - 1
    }

    pub fn shrink_to_fit(&mut self) {
        self.items.shrink_to_fit();
    }
}

impl<T> Index<u32> for Arena<T> {
    type Output = T;

    fn index(&self, id: u32) -> &T {
        &self.items[id.wrapping_sub(self.first_id) as usize]
    }
}

impl<T> IndexMut<u32> for Arena<T> {
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.items[id.wrapping_sub(self.first_id) as usize]
    }
}
